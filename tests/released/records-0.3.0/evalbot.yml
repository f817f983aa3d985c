model: smollm2-135m
judges:
  plain: &judge {severity: RISKY, golden: golden.jsonl, prompt: rubric.md, params: {temperature: 0, max_tokens: 200}}
  voted: {<<: *judge, repeats: 2, examples: [example], show: [output, input, messages]}
  graded: {<<: *judge, scale: 0-1, cut: 1}
  follower: {severity: RISKY, golden: golden.jsonl, rule: {must_not_match: away}, reference: plain}
  cascade: {severity: RISKY, golden: golden.jsonl, stages: [plain, voted]}
