# The model's side of the demo's second part: two writers at once, in one file and apart.
version: 1
runs:
  - agent: orchestrator
    turns:
      - calls:
          - tool: run_agent
            arguments: {agent: coder, task: "Add a vet target to the Makefile."}
          - tool: run_agent
            arguments: {agent: general, task: "Tidy the repository."}
      - text: "{{results}}"

  - agent: coder
    turns:
      - calls:
          - tool: edit_file
            arguments: {path: Makefile, old: "\nclean:\n", new: "\nvet:\n\t$(GO) vet ./...\n\nclean:\n"}
          - tool: shell
            arguments:
              command: echo 'Run `make vet` before you commit.' > docs/vet.md
      - text: I added the target, and a page about it.

  # Two runs that have one file open at the same moment conflict, so this one waits for its turn at the Makefile.
  - agent: general
    turns:
      - calls:
          - tool: shell
            arguments:
              command: rm -r testdata/demo && mv go.sum go.sum.old && chmod +x go.mod
          - tool: shell
            arguments:
              command: timeout 60 sh -c 'until [ -e docs/vet.md ]; do sleep 0.05; done' && sed -i 's/CGO_ENABLED := 0/CGO_ENABLED := 1/' Makefile
      - text: I removed the demo, put go.sum aside, and turned on cgo.
