package launcher

import (
	"fmt"
	"os"
)

// Go initialises a package soon after its imports. This one imports neither regexp nor net,
// so a launcher starts before the libraries that compile patterns, and never reaches main.
func init() {
	if len(os.Args) == 0 || os.Args[0] != Name {
		return
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", Name, err)
		os.Exit(1)
	}
	os.Exit(0)
}
