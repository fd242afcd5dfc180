package sandbox_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/cordon/cordon/sandbox"
)

// The same script runs twice, and changes the workspace only when it is given the right.
func Example() {
	dir, err := os.MkdirTemp("", "cordon-example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	workspace, err := sandbox.OpenWorkspace(dir)
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	box, err := sandbox.Start(ctx, sandbox.Spec{Workspace: workspace, Write: true})
	if err != nil {
		fmt.Println(err) // nothing runs unconfined
		return
	}
	defer box.Close()

	for _, write := range []bool{false, true} {
		result, err := box.Run(ctx, sandbox.Command{Args: sandbox.Shell("echo hello > note.txt"), Write: write})
		if err != nil {
			fmt.Println(err)
			return
		}
		for _, refusal := range result.Refused {
			fmt.Println("refused:", refusal.Kind, refusal.Target)
		}
		fmt.Println("changed:", result.Changed)
	}
	// Output:
	// refused: write note.txt
	// changed: []
	// changed: [note.txt]
}
