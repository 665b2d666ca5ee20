kind: workflow
name: race
tasks:
  - type: task
    id: brief
    agent: general
    save: spec
    prompt: "Plan this, with a todo block: {input}"
  - { type: gate, gate: approve }
  - type: parallel
    id: tries
    agent: builder
    n: 3
    isolate: copy
    prompt: "Carry out {brief.file}"
  - { type: gate, gate: tests, each: tries }
  - type: task
    id: order
    agent: judge
    schema: ranking
    prompt: "Rank {tries}, of which these pass: {tries.pass}"
  - { type: gate, gate: pick }
  - type: loop
    max: 2
    until: lint.pass
    tasks:
      - { type: gate, gate: check, id: lint, command: make lint }
      - type: task
        agent: builder
        condition: '!lint.pass'
        todo: { from: brief }
        prompt: "Mend {lint.output}"
