// Cordon is a coding agent whose subagents are confined by the kernel and traced.
package main

import "os"

func main() {
	os.Exit(execute(os.Args[1:]))
}
