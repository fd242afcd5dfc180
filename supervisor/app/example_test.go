package app_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/app"
	"github.com/cordon/cordon/traces"
)

// A program opens a session as the cordon command does, and trusts the agent that the project defines.
func Example() {
	dir, err := os.MkdirTemp("", "cordon-example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	// This project holds .cordon/agents/audit.md.
	root := filepath.Join(dir, "project")
	if err := os.CopyFS(root, os.DirFS("testdata/project")); err != nil {
		log.Fatal(err)
	}
	project, err := supervisor.FindProject(root, filepath.Join(dir, "cordon-home")) // app.Home gives the user's own
	if err != nil {
		log.Fatal(err)
	}

	setup, err := app.Load(app.Options{Project: project, Flags: map[string][]string{"model": {"script:testdata/example.yaml"}}})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	session, err := setup.Open(ctx, app.Tasks, app.FrontEnd{
		Trust: func(_ context.Context, r app.TrustRequest) bool {
			fmt.Println("trust", r.Agent.Name, r.Agent.Tools)
			return r.Server == nil
		},
		OnEvent: func(e traces.Event) {
			if start, ok := e.Body.(traces.RunStart); ok {
				fmt.Println("start", start.Agent)
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	outcome, err := session.Run(ctx, supervisor.Task{Text: "Audit this project."})
	fmt.Println(outcome.Status, err)
	// Output:
	// trust audit [read_file grep]
	// start orchestrator
	// start audit
	// done <nil>
}
