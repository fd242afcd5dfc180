version: 1
runs:
  - agent: orchestrator
    turns:
      - calls: [{tool: run_agent, arguments: {agent: audit, task: Look around.}}]
      - text: "{{results}}"
  - agent: audit
    turns:
      - text: All is well.
