# Publishes the image, then tags a commit whose action.yml pulls it. A tag is made once, and never moved.
name: Release

on: workflow_dispatch

permissions: {}

concurrency: release

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write # to push the tag
      packages: write # to push the image
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0
      - name: Build, and check that the package's version is new
        id: build
        run: |
          docker build --tag evalbot .
          version=$(docker run --rm evalbot --version)
          test -z "$(git tag --list "v${version##* }")"
          echo "version=${version##* }" >> "$GITHUB_OUTPUT"
      - name: Set up a builder that can emulate arm64
        run: |
          sudo apt-get update --quiet
          sudo apt-get install --quiet --yes qemu-user-static
          docker buildx create --use
      - name: Publish the image, for x86-64 and arm64
        id: publish
        env:
          TOKEN: ${{ github.token }}
          VERSION: ${{ steps.build.outputs.version }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$VERSION"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker buildx build --platform linux/amd64,linux/arm64 --push --tag "$image" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --metadata-file "$RUNNER_TEMP/image.json" .
          # The digest is that of the list of both images, so each runner pulls its own.
          echo "image=$image@$(jq --raw-output '."containerimage.digest"' "$RUNNER_TEMP/image.json")" >> "$GITHUB_OUTPUT"
      - name: Tag a commit that pulls the image
        env:
          GH_TOKEN: ${{ github.token }}
          IMAGE: ${{ steps.publish.outputs.image }}
          VERSION: ${{ steps.build.outputs.version }}
        run: |
          git switch --detach
          sed -i "s|^  image: Dockerfile$|  image: docker://$IMAGE|" action.yml
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "Release $VERSION" action.yml
          git -c credential.helper='!gh auth git-credential' push origin "HEAD:refs/tags/v$VERSION"
