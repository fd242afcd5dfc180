package launcher

import "os"

// Go initialises a package soon after its imports. This one does without fmt, strings and x/sys, which
// come after reflect, so a launcher starts before nearly all of the program's libraries, and never reaches main.
func init() {
	if len(os.Args) == 0 || os.Args[0] != Name {
		return
	}
	if err := run(os.Args[1:]); err != nil {
		_, _ = os.Stderr.WriteString(Name + ": " + err.Error() + "\n")
		os.Exit(1)
	}
	os.Exit(0)
}
