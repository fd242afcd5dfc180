package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Host is what a transfer must know of the world outside the sandbox.
type Host struct {
	// Root is the workspace, where a relative URL starts.
	Root string
	// Dir is a folder for Cordon's bare repositories, which no run can reach.
	Dir string
	// Changeable reports whether a run can change what an absolute path names.
	Changeable func(path string) bool
	// NoRedirects keeps an HTTP server from sending git on to another host.
	NoRedirects bool
}

// repositoryVariables would turn git to another repository, as they do when Cordon runs in a hook.
var repositoryVariables = strings.Fields(`GIT_DIR GIT_COMMON_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE
	GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_NAMESPACE GIT_PREFIX GIT_CONFIG
	GIT_CONFIG_PARAMETERS GIT_GRAFT_FILE GIT_SHALLOW_FILE GIT_REPLACE_REF_BASE GIT_DEFAULT_REF_FORMAT`)

// environment is the user's, less each path that a run can change: PATH often holds the project's .venv/bin.
func (h Host) environment() (env, path []string) {
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		entries := slices.DeleteFunc(strings.Split(value, ":"), func(entry string) bool {
			return (name == "PATH" || filepath.IsAbs(entry)) && h.Changeable(entry)
		})
		if name == "PATH" {
			path = entries
		}
		if len(entries) > 0 && !slices.Contains(repositoryVariables, name) {
			env = append(env, name+"="+strings.Join(entries, ":"))
		}
	}
	return append(env, "GIT_TERMINAL_PROMPT=0"), path
}

func (h Host) findGit(path []string) (string, error) {
	for _, dir := range path {
		if program, err := exec.LookPath(dir + "/git"); err == nil && !h.Changeable(program) {
			return program, nil
		}
	}
	return "", errors.New("git is not on the PATH, outside the places where a run can write")
}

// unconfined runs git outside the sandbox, in the transfer's own repository and no other.
func (t *Transfer) unconfined(ctx context.Context, c Command) error {
	options := []string{
		"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "color.ui=false",
		"-c", "gc.auto=0", "-c", "maintenance.auto=false", // Other transfers share the objects.
	}
	options = append(options, when(t.host.NoRedirects, "-c", "http.followRedirects=false")...)
	cmd := exec.CommandContext(ctx, t.program, append(options, c.Args...)...) //nolint:forbidigo // The one exception: it needs the user's credentials.
	cmd.Dir, cmd.Env = t.dir, append(slices.Clone(t.env), "GIT_DIR="+t.dir, "GIT_ALLOW_PROTOCOL="+t.protocol)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, cmp.Or(c.Stderr, c.Stdout)
	// Without a terminal, ssh cannot put a question between Cordon's own.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	var exit *exec.ExitError
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // A shared ssh connection keeps the pipes open.
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &exit):
		return Exit(exit.ExitCode())
	}
	return err
}

// checkConfiguration matters where the workspace is the user's dotfiles.
func (t *Transfer) checkConfiguration(ctx context.Context) error {
	if file := t.host.absolute("~/.ssh/config"); t.protocol == "ssh" && t.host.Changeable(file) {
		return fmt.Errorf("the user's ssh configuration %s lies where a run can write, so ssh cannot run outside the sandbox", file)
	}
	answer, err := t.run.ask(ctx, "config", "--list", "--show-origin", "--name-only", "-z")
	for _, word := range split(answer, 0) {
		if file, ok := strings.CutPrefix(word, "file:"); ok && t.host.Changeable(from(t.dir, file)) {
			return fmt.Errorf("the user's git configuration %s lies where a run can write, so git cannot run outside the sandbox", file)
		}
	}
	return err
}
