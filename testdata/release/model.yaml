version: 1
runs:
  - agent: orchestrator
    turns:
      - calls: [{tool: run_agent, arguments: {agent: general, task: generate}}]
      - calls: [{tool: edit_file, arguments: {path: list, old: "10", new: ten}}]
      - calls: [{tool: write_file, arguments: {path: summary, content: "tidied\n"}}]
      - text: tidied
      - calls: [{tool: read_file, arguments: {path: kept}}]
      - text: "resumed with {{results}}"
  - task: generate
    turns:
      - calls: [{tool: edit_file, arguments: {path: list, old: "20", new: twenty}}]
      - calls: [{tool: shell, arguments: {command: "mv old new && rm gone && chmod +x tool && ln -s kept link"}}]
      - calls: [{tool: shell, arguments: {command: "mkdir many && for i in $(seq 70); do echo $i > many/$i; done"}}]
      - text: generated
  - task: hang
    turns:
      - calls: [{tool: write_file, arguments: {path: finished, content: "finished\n"}}]
      - calls: [{tool: shell, arguments: {command: "echo half > half; sleep 100"}}]
      - text: revived
