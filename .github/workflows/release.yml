# Publishes the image, so that `uses: docker://ghcr.io/OWNER/evalbot:VERSION` skips the build in every job.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

jobs:
  image:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      packages: write # to push the image
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build, and check that the tag is the package's version
        run: |
          docker build --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag evalbot .
          version=$(docker run --rm evalbot --version)
          test "v${version##* }" = "$GITHUB_REF_NAME"
      - name: Publish
        env:
          TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker tag evalbot "$image"
          docker push "$image"
