package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cordon/cordon/sandbox/internal/launcher"
	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

// limit is the cause with which a job is cancelled when it passes one.
type limit string

func (l limit) Error() string { return string(l) }

func (j *job) exec(ctx context.Context, e *wire.Exec) (done wire.Done) {
	tier := &j.setup.Reader
	if e.Write && j.setup.Writer != nil {
		tier = j.setup.Writer
	}
	if e.Timeout > 0 {
		timer := time.AfterFunc(e.Timeout, func() { j.cancel(limit("the time limit of " + e.Timeout.String())) })
		defer timer.Stop()
	}
	streams, err := j.openStreams(ctx, e)
	if err == nil {
		done, err = j.launch(ctx, e, tier, streams)
	}
	streams.finish()
	var notRun launcher.ExecError
	var passed limit
	switch {
	case errors.As(err, &notRun):
		j.send(wire.Reply{Stderr: fmt.Appendf(nil, "cordon: cannot run %q: %v\n", e.Args[0], err)})
		done.ExitCode = 126
		if notRun.Errno == unix.ENOENT {
			done.ExitCode = 127
		}
	case err != nil:
		done.Err = err.Error()
	case errors.As(context.Cause(ctx), &passed):
		done.Limit = string(passed)
	}
	return done
}

// launch returns when the command and all that it started have gone.
func (j *job) launch(ctx context.Context, e *wire.Exec, tier *wire.Tier, s *streams) (done wire.Done, err error) {
	l, err := j.takeLauncher()
	if err != nil {
		return done, err
	}
	listener, err := j.start(l, e, tier, s)
	if err == nil {
		actor := j.gate.Actor(e.Write, j.announce)
		actor.Approved, actor.Call = e.Approved, e.Call
		served := make(chan struct{})
		go func() {
			defer close(served)
			actor.Serve(listener, l.PID)
		}()
		defer func() {
			<-served
			done.Changed, done.Refused = actor.Report()
			if err == nil {
				j.keepLauncher(l)
			}
		}()
		done.ExitCode, done.Limit, err = j.wait(ctx, l, tier)
	}
	if errors.As(err, new(launcher.ExecError)) {
		j.keepLauncher(l)
	} else if err != nil {
		j.discardLauncher(l)
	}
	return done, err
}

func (j *job) start(l *launcher.Launcher, e *wire.Exec, tier *wire.Tier, s *streams) (listener int, err error) {
	defer s.closeTheirs()
	// Programs disagree on which of two values for one name counts.
	env := slices.Concat(e.Env, slices.DeleteFunc(slices.Clone(tier.Env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.ContainsFunc(e.Env, func(own string) bool { return strings.HasPrefix(own, name+"=") })
	}))
	program := lookPath(e.Args[0], e.Dir, env)
	c := launcher.Command{Path: program, Dir: e.Dir, Args: e.Args, Env: env, Stdio: s.theirs}
	// Landlock cannot hide secrets from a writer, nor anything where it is missing.
	c.GateReads = j.setup.Container && (tier == j.setup.Writer || j.setup.ABI == 0)
	if j.setup.ABI == 0 {
		return l.Start(c)
	}
	j.starting.Lock()
	defer j.starting.Unlock()
	rules, err := j.rulesFor(tier)
	if err != nil {
		return -1, err
	}
	c.Ruleset = []int{rules.FD()}
	return l.Start(c)
}

func (j *job) wait(ctx context.Context, l *launcher.Launcher, tier *wire.Tier) (code int, passed string, err error) {
	running, ended := context.WithCancel(context.Background())
	defer ended()
	j.watchScratch(running, tier.Own, l.PID)
	killed := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(killed)
		l.Kill()
	})
	code, passed, err = l.Wait()
	if !stop() {
		<-killed // or the kill could reach the launcher's next command
	}
	return code, passed, err
}

// lookPath searches the command's own PATH. It returns "" for a program that is not there.
func lookPath(name, dir string, env []string) string {
	i := slices.IndexFunc(env, func(v string) bool { return strings.HasPrefix(v, "PATH=") })
	if strings.Contains(name, "/") || i < 0 {
		return name
	}
	for _, folder := range filepath.SplitList(strings.TrimPrefix(env[i], "PATH=")) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		program := filepath.Join(folder, name)
		if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return program
		}
	}
	return ""
}
