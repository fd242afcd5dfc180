package supervisor_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/model/script"
	"github.com/cordon/cordon/traces"
)

// A scripted model delegates to the coder agent, which writes a file in its sandbox.
func Example() {
	dir, err := os.MkdirTemp("", "cordon-example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	root := filepath.Join(dir, "project")
	if err := os.Mkdir(root, 0o700); err != nil {
		log.Fatal(err)
	}
	project, err := supervisor.FindProject(root, filepath.Join(dir, "cordon-home"))
	if err != nil {
		log.Fatal(err)
	}
	model, err := script.Load("testdata/example.yaml")
	if err != nil {
		log.Fatal(err)
	}

	session, err := supervisor.NewSession(supervisor.Options{
		Project: project, Model: model, ModelName: "script:example.yaml", Mode: policy.ModeAcceptEdits,
		OnEvent: func(e traces.Event) {
			if call, ok := e.Body.(traces.ToolCall); ok {
				fmt.Println(call.Decision, call.Tool)
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	outcome, err := session.Run(context.Background(), supervisor.Task{Text: "Leave a note."})
	if err != nil {
		fmt.Println(err)
		return
	}
	note, err := os.ReadFile(filepath.Join(root, "note.txt"))
	fmt.Println(outcome.Status, string(note), err)
	// Output:
	// allow run_agent
	// allow write_file
	// done hello <nil>
}
