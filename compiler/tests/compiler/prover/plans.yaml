name: commands
steps:
  - { name: a, command: x, required: false }
  - { name: b, command: x, required: false, expect: OK }
  - { name: c, command: x, optional: true, required: false }
  - { name: d, command: x, required: true, schema: { type: integer, minimum: 1 } }
  - { name: holds1, value: "1", assert: "a.pass == (a.exit_code == 0)" }
  - { name: holds2, value: "1", assert: "!b.pass || b.output contains 'OK'" }
  - { name: holds3, value: "1", assert: "d.json >= 1 && d.pass" }
  - { name: holds4, value: "1", assert: "len(a.lines) == 0 || a.stdout != ''" }
  - { name: holds5, value: "1", assert: "!a.pass || !(a contains 'x') || a.stdout contains 'x'" }
  - { name: fails1, value: "1", assert: "b.pass || b.exit_code != 0" }
  - { name: fails2, value: "1", assert: "c.pass || c.pass == false" }
  - { name: fails3, value: "1", assert: "a.pass" }
---
name: schemas
steps:
  - name: r
    agent: judge
    prompt: x
    schema:
      type: object
      required: [kind, n, x, tags, text]
      properties:
        kind: { enum: [a, b, c] }
        n: { type: integer, minimum: 0, maximum: 5 }
        x: { type: number }
        maybe: { type: boolean }
        text: { type: string }
        tags: { type: array, minItems: 1, maxItems: 3, items: { enum: [p, q] } }
  - { name: holds1, value: "1", assert: "r.kind == 'a' || r.kind == 'b' || r.kind == 'c'" }
  - { name: holds2, value: "1", assert: "r.n <= 2 || r.n >= 3" }
  - { name: holds3, value: "1", assert: "r.n * r.n <= 25 && r.n % 2 < 2" }
  - { name: holds4, value: "1", assert: "r.tags contains 'p' || r.tags contains 'q'" }
  - { name: holds5, value: "1", assert: "len(r.tags) < 4 && r.tags[0] != 'z' && r.tags[-1] != 'z'" }
  - { name: holds6, value: "1", assert: "!(r.text contains 'not ok') || r.text matches 'o[kx]'" }
  - { name: holds7, value: "1", assert: "r.x <= r.n || r.x > 0" }
  - { name: holds8, value: "1", assert: "r.tags[0] != 'p' || r.tags contains 'p'" }
  - { name: holds9, value: "1", assert: "(r.maybe ?? true) || has(r.maybe)" }
  - { name: holds10, value: "1", assert: "r.x <= 2 || r.x * 2 > 4" }
  - { name: holds11, value: "1", assert: "!(r.text matches '^(yes|no)$') || r.text == 'yes' || r.text == 'no'" }
  - { name: holds12, value: "1", assert: "len(unique(r.tags)) <= 3 && len(unique(r.tags)) > 0" }
  - { name: holds13, value: "1", assert: "r.text != 'YES' || lower(r.text) == 'yes'" }
  - { name: fails1, value: "1", assert: "r.x <= 2 || r.x >= 3" }
  - { name: fails2, value: "1", assert: "r.maybe || !r.maybe" }
  - { name: fails3, value: "1", assert: "r.tags[1] != 'z'" }
  - { name: fails4, value: "1", assert: "!(r.text contains 'ok') || r.text contains 'not ok'" }
  - { name: fails5, value: "1", assert: "10 / r.n > 0" }
---
name: relations
args:
  limit: { type: integer }
steps:
  - { name: zero, if: "args.limit < 1", stop: no }
  - { name: a, agent: judge, prompt: x, schema: { type: integer } }
  - { name: b, agent: judge, prompt: x, schema: { type: integer } }
  - { name: one, if: "a <= b", stop: no }
  - { name: two, if: "b < args.limit", stop: no }
  - { name: holds1, value: "1", assert: "a > args.limit && a >= 2 && a != b" }
  - { name: fails1, value: "1", assert: "a > 2" }
  - { name: facts, if: "!TEST_COMMAND", stop: no }
  - { name: holds2, value: "1", assert: "TEST_COMMAND" }
  - { name: date, if: "DATE == 'x'", stop: no }
  - { name: fails2, value: "1", assert: "DATE != 'x'" }
---
name: loops
steps:
  - name: rounds
    loop: true
    max_iterations: 3
    on_exhausted: continue
    run:
      - { name: check, tests: true }
      - { name: tries, value: "(tries ?? 0) + 1" }
      - { name: holds1, value: "1", assert: "iteration >= 1 && iteration <= 3 && tries == iteration" }
      - { name: green, break: check.pass }
      - { name: mend, if: "iteration < 3", agent: builder, prompt: x }
  - { name: holds2, value: "1", assert: "fresh(check) && tries <= 3 && (check.pass || tries == 3)" }
  - { name: fails1, value: "1", assert: "tries < 3" }
  - name: long
    loop: true
    max_iterations: 30
    run:
      - { name: holds3, value: "1", assert: "iteration <= 30" }
      - { name: probe, tests: true }
      - { name: late, break: "probe.pass || iteration == 25" }
      - { name: holds4, value: "1", assert: "iteration < 25" }
      - { name: fails2, value: "1", assert: "iteration < 20" }
---
name: forks
steps:
  - name: both
    parallel: true
    min_success: 1
    run:
      - { name: a, command: x }
      - { name: b, command: x }
  - { name: holds1, value: "1", assert: "a.pass || b.pass" }
  - { name: fails1, value: "1", assert: "a.pass" }
  - { name: vote, agent: judge, prompt: x, schema: verdict, votes: 3, accept: pass }
  - { name: holds2, value: "1", assert: "vote.accepted == ((len(vote.votes[?pass]) >= 2) ?? false) && len(vote.votes) == 3" }
  - { name: fails2, value: "1", assert: "!vote.accepted || all(vote.votes[*].pass)" }
  - name: stopping
    parallel: true
    run:
      - { name: early, if: "!a.pass", stop: now }
      - { name: late, run: [{ name: slow, command: x }, { name: halt, stop: now }] }
      - { name: holds4, value: "1", assert: "a.pass" }
      - { name: fails3, value: "1", assert: "b.pass" }
  - { name: holds3, value: "1", assert: "vote.accepted" }
---
name: items
steps:
  - name: list
    agent: judge
    prompt: x
    schema: { type: array, items: { type: object, required: [n], properties: { n: { type: integer, minimum: 1 } } } }
  - { name: big, if: "len(list[?n > 9]) > 0", stop: no }
  - name: all
    each: list
    run:
      - { name: holds1, value: "1", assert: "item.n >= 1 && item.n <= 9 && len(list) > 0" }
      - { name: check, command: x, required: true }
  - { name: holds2, value: "1", assert: "all(all[*].pass) && len(all) == len(list)" }
  - { name: holds3, value: "1", assert: "len(list) == 0 || (any(all[*].pass) && all[0].pass && all[-1].pass)" }
  - { name: holds4, value: "1", assert: "len(list) < 6 || len(all[?pass]) >= 6" }
  - name: some
    each: list
    min_success: 2
    run: [{ name: try, agent: judge, prompt: x, schema: verdict }]
  - { name: holds5, value: "1", assert: "len(list) != 1 && (len(list) == 0 || len(some[*].pass) >= 2)" }
  - { name: holds6, value: "1", assert: "!all(some[*].pass) || len(some[?!pass]) == 0" }
  - { name: fails1, value: "1", assert: "len(some[?!pass]) > 0 || all(some[*].pass)" }
  - { name: fails2, value: "1", assert: "any(all[*].pass)" }
---
name: lists
steps:
  - name: list
    agent: judge
    prompt: x
    schema: { type: array, items: { type: object, required: [n], properties: { n: { type: integer } } } }
  - name: known
    each: [1, 2, 3]
    run: [{ name: double, value: "item * 2" }]
  - { name: holds7, value: "1", assert: "known == [2, 4, 6] && sum(known) == 12" }
  - name: echo
    each: list
    run: [{ name: large, value: "item.n > 5" }]
  - { name: holds8, value: "1", assert: "!any(echo) || len(list[?n > 5]) > 0" }
  - { name: holds9, value: "1", assert: "any(echo) || len(list[?n > 5]) == 0" }
---
name: questions
steps:
  - name: q
    ask: { prompt: x, actions: [Go, Wait, { label: Quit, stop: true }] }
  - { name: holds1, value: "1", assert: "(q.action == 'Go' || q.action == 'Wait') && !q.timed_out" }
  - { name: fails1, value: "1", assert: "q.action == 'Go'" }
  - { name: inner, use: inner, args: { go: "{{q.action == 'Go'}}" } }
  - { name: holds2, value: "1", assert: "inner.went == (q.action == 'Go')" }
--- inner.yaml
name: inner
args: { go: { type: boolean } }
output: { went: "has(work)" }
steps:
  - { name: work, if: args.go, agent: builder, prompt: x }
---
name: errors
steps:
  - { name: soft, command: x, optional: true, required: true, retries: 1 }
  - { name: holds1, value: "1", assert: "has(soft) == (len(errors(soft)) == 0)" }
  - name: all
    each: 2
    min_success: 1
    run: [{ name: judge, agent: judge, prompt: x, schema: verdict }]
  - { name: holds2, value: "1", assert: "len(errors(all)) > 0 || len(all[*].pass) == 2" }
  - { name: fails1, value: "1", assert: "len(errors(all)) == 0" }
---
name: interrupted
steps:
  - name: both
    parallel: true
    run: [{ name: a, command: x, required: true }, { name: b, command: x, required: true }]
  - name: items
    each: 2
    run: [{ name: check, command: x, required: true }]
finally:
  - { name: holds1, value: "1", assert: "a.pass != false && (!has(items) || (len(items) == 2 && b.pass))" }
  - { name: fails1, value: "1", assert: "!has(b) || has(a)" }
  - { name: fails2, value: "1", assert: "!has(items) || all(items[*].pass)" }
---
name: shared
steps:
  - name: both
    parallel: true
    run: [{ name: edit, command: x }, { name: halt, stop: now }]
finally:
  - { name: check, tests: true, required: false }
  - { name: holds1, value: "1", assert: "fresh(check)" }
---
name: rounds
steps:
  - name: found
    until_quiet: { key: n, max_rounds: 3 }
    run:
      - name: finder
        agent: judge
        prompt: x
        schema: { type: array, items: { type: object, required: [n], properties: { n: { type: integer, maximum: 5 } } } }
  - { name: holds1, value: "1", assert: "len(found[?n > 5]) == 0" }
  - { name: fails1, value: "1", assert: "len(found[?n > 4]) == 0" }
---
name: cleanup
steps:
  - { name: lock, command: x }
  - { name: check, command: x, required: true }
finally:
  - { name: holds2, value: "1", assert: "run.status != 'done' || check.pass" }
  - { name: holds3, value: "1", assert: "(!has(check) || has(lock)) && run.status != 'blocked'" }
  - { name: fails1, value: "1", assert: "has(lock)" }
---
name: graph
entry: build
max_transitions: 40
steps:
  - { name: build, agent: builder, prompt: x }
  - { name: check, tests: true }
  - { name: audit, agent: review, schema: verdict, prompt: x }
  - { name: holds1, command: x, writes: false, assert: "check.pass && audit.pass && fresh(check)" }
  - { name: fails1, command: x, assert: "len(audit.findings) == 0" }
edges:
  - { from: build, to: check }
  - { from: check, to: audit, when: check.pass }
  - { from: check, to: build }
  - { from: audit, to: holds1, when: audit.pass }
  - { from: audit, to: build }
  - { from: holds1, to: fails1 }
  - { from: fails1, to: $end }
---
name: picks
steps:
  - { name: two, each: 2, isolation: worktree, merge: pick, run: [{ name: a, agent: builder, prompt: x }] }
  - { name: first, pick: { from: two } }
  - { name: list, agent: judge, prompt: x, schema: { type: array, items: { type: string } } }
  - { name: many, each: list, isolation: worktree, merge: pick, run: [{ name: b, agent: builder, prompt: "{{item}}" }] }
  - { name: second, pick: { from: many } }
  - { name: holds1, value: "1", assert: "first.choice == 1 || first.choice == 2" }
  - { name: holds2, value: "1", assert: "second.choice >= 1 && (len(list) > 3 || second.choice <= 3)" }
  - { name: fails1, value: "1", assert: "first.choice == 1" }
  - { name: fails2, value: "1", assert: "second.choice < 3" }
