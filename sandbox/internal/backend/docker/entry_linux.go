package docker

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/policy"
	"golang.org/x/sys/unix"
)

func init() {
	if len(os.Args) == 3 && os.Args[0] == programPath {
		fmt.Fprintln(os.Stderr, enter(os.Args[1:]))
		os.Exit(1)
	}
}

// enter is a container's first process. It returns only on failure.
func enter(worker []string) error {
	var q question
	if err := receive(os.Stdin, &q); err != nil {
		return fmt.Errorf("not started by a supervisor: %w", err)
	}
	a := answer{Folders: folderIDs(q.Folders), Exposed: slices.DeleteFunc(q.Masks, masked), Own: imageParts("/", append(q.Mounts, "/dev"))}
	for _, shell := range []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", "/bin/sh", "/usr/bin/sh"} {
		if a.Shell == "" && unix.Access(shell, unix.X_OK) == nil {
			a.Shell = shell
		}
	}
	if err := send(os.Stdout, a); err != nil {
		return err
	}
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		os.Exit(0) // the answer was turned down, and the supervisor says why
	}
	return unix.Exec(programPath, worker, nil)
}

// masked reports whether a path is out of reach, or has the null device or an empty folder over it.
func masked(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return true
	}
	entries, _ := os.ReadDir(path)
	return info.IsDir() && len(entries) == 0
}

// imageParts lists the largest trees in dir that hold no mount.
func imageParts(dir string, mounts []string) (parts []string) {
	entries, _ := os.ReadDir(dir) // what we cannot list, no command can
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case slices.Contains(mounts, path):
		case entry.IsDir() && slices.ContainsFunc(mounts, func(m string) bool { return policy.Within(m, path) }):
			parts = append(parts, imageParts(path, mounts)...)
		default:
			parts = append(parts, path)
		}
	}
	return parts
}
