version: 1
runs:
  - agent: orchestrator
    turns:
      - reasoning: Split the work.
        calls:
          - {tool: run_agent, arguments: {agent: explore, task: Count the files.}}
          - {tool: run_agent, arguments: {agent: explore, task: Never stop.}}
      - text: "Saw {{results}}"
  - agent: explore
    task: Count
    turns:
      - calls:
          - tool: shell
            arguments:
              command: |
                ls 2>&1 |
                wc -l
              timeout: 5
              write: false
          - {tool: shell, arguments: '{"command": '}
          - {tool: list_tree}
      - {text: 1.10, stop: cut_off}
  - task: Never
    repeat: true
    turns:
      - calls: [{tool: glob, arguments: {pattern: "*.go"}}]
