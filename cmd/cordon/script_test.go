package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs testdata/script. Each script starts in $WORK/repo, with
// $WORK/model.yaml as its model.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+":"+env.Getenv("PATH"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("CORDON_HOME", filepath.Join(env.WorkDir, "state"))
			env.Setenv("CORDON_MODEL", "script:"+filepath.Join(env.WorkDir, "model.yaml"))
			env.Vars = append(env.Vars, noEngine(env.WorkDir))
			env.Cd = filepath.Join(env.WorkDir, "repo")
			return errors.Join(os.MkdirAll(env.Cd, 0o755), os.MkdirAll(env.Getenv("HOME"), 0o755))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// status N PROGRAM ARG... runs a program and checks its exit status.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				got, err := 0, ts.Exec(args[1], args[2:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); ok {
					got, err = exit.ExitCode(), nil
				}
				ts.Check(err)
				if strconv.Itoa(got) != args[0] {
					ts.Fatalf("exit status %d, want %s", got, args[0])
				}
			},
			"conforms": conforms,
			// await N PATTERN waits until the traces match a pattern N times.
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				n, err := strconv.Atoi(args[0])
				ts.Check(err)
				ts.Check(awaitTrace(ts.Getenv("CORDON_HOME"), n, args[1]))
			},
		},
	})
}
