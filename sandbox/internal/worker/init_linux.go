package worker

import (
	"fmt"
	"os"

	"github.com/cordon/cordon/sandbox/internal/launcher"
)

// Starting from init skips the initialisation of the program's heavier
// packages, and means that a worker can never fall through to its main.
func init() {
	if len(os.Args) == 0 {
		return
	}
	var err error
	switch os.Args[0] {
	case Name:
		err = run()
	case launcher.Name:
		err = launcher.Main(os.Args[1:])
	default:
		return
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[0], err)
		os.Exit(1)
	}
	os.Exit(0)
}
