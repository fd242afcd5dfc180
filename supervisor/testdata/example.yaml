version: 1
runs:
  - agent: orchestrator
    turns:
      - calls: [{tool: run_agent, arguments: {agent: coder, task: Write note.txt.}}]
      - text: "{{results}}"
  - agent: coder
    turns:
      - calls: [{tool: write_file, arguments: {path: note.txt, content: hello}}]
      - text: I wrote the note.
