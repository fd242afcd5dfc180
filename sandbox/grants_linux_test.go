package sandbox

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestCheckNamesABadGrant(t *testing.T) {
	f := newFixture(t)
	f.write("home/.cordon/sessions/trace", token)
	f.prepare(`ln -s $top/outside link; ln -s $top/ws/link $top/hop; ln -s $top/outside $top/mine; ln -s loop $top/loop
		mkdir $top/links $top/far; ln -s $top/far $top/links/cordon`)
	w, err := OpenWorkspace(f.ws)
	f.must(err)
	t.Chdir(f.ws)
	one := func(s string) []string { return []string{s} }
	for _, c := range []struct {
		spec Spec
		want string
	}{
		{Spec{Read: []string{"../home", "../mine", "/"}, Writable: one("../outside/file"), Env: one("UNSET"), Hosts: one("*.a.test")}, ""},
		{Spec{Read: one("absent")}, "no such file"},
		{Spec{Read: one("../loop")}, "too many levels"},
		{Spec{Writable: one("")}, "empty"},
		{Spec{Read: one("../home/.cordon")}, "stays closed"},
		{Spec{Read: one("../home/.cordon/sessions")}, "stays closed"},
		{Spec{Writable: one("../home/.cordon/sessions")}, "stays closed"},
		{Spec{Writable: one("../home")}, "holds"},
		{Spec{Writable: one("../links"), Closed: one("../links/cordon")}, "holds"},
		{Spec{Writable: one("../outside"), Closed: one("../outside/not/yet")}, "holds"},
		{Spec{Writable: one("/etc")}, "holds"},
		{Spec{Writable: one("/")}, "/proc"},
		{Spec{Writable: one("/dev/null")}, "/dev"},
		{Spec{Read: one("link/file")}, "through the link"},
		{Spec{Writable: one("../hop")}, "through the link"},
		{Spec{Env: one("A=" + token)}, "name alone"},
		{Spec{Env: one("A*")}, "--allow-env"},
		{Spec{Hosts: one("https://a.test")}, "--allow-host"},
	} {
		c.spec.Workspace, c.spec.Closed = w, append(c.spec.Closed, f.top+"/home/.cordon")
		err := c.spec.Check()
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), token)) {
			t.Errorf("%+v: got %v, want %q", c.spec, err, c.want)
		}
	}
	if _, err := Start(t.Context(), OnTestBackend(Spec{Workspace: w, Write: true, Writable: one("/proc")})); !errors.Is(err, ErrUnavailable) {
		t.Errorf("Start took a bad grant: %v", err)
	}
}

func TestReadGrantKeepsSecretsAndClosedFolders(t *testing.T) {
	f := newFixture(t)
	for _, path := range []string{"ws/.env", "home/.cordon/trace", "home/.cordon/out/log"} {
		f.write(path, token)
	}
	plain := f.start(Spec{})
	granted := f.start(Spec{Read: []string{f.top, f.top + "/home/.cordon/out"}, Closed: []string{f.top + "/home/.cordon"}})
	for path, open := range map[string]bool{"../home/secret": true, "../home/.cordon/out/log": true, ".env": false, "../home/.cordon/trace": false} {
		f.prepare("grep -q " + token + " " + path)
		for box, want := range map[*Box]bool{plain: false, granted: open} {
			out, _ := f.run(box, "cat "+path)
			read, err := box.File(t.Context(), FileOp{Tool: "read_file", Path: path})
			f.must(err)
			if strings.Contains(out, token) != want || strings.Contains(read.Text, token) != want || box.Closed(path) == want {
				t.Errorf("%s: want readable %v; Closed is %v, cat gave %q, read_file %q", path, want, box.Closed(path), out, read.Text)
			}
		}
	}
	for _, path := range []string{"a.txt", "absent", "/usr/bin/env", "/dev/stdin", f.top + "/outside/file"} {
		if plain.Closed(path) {
			t.Errorf("%s is called closed", path)
		}
	}
}

func TestReadGrantLiftsADefault(t *testing.T) {
	f := newFixture(t)
	f.write("home/tools/.npmrc", token)
	t.Setenv("PATH", f.top+"/home/tools:"+os.Getenv("PATH"))
	for _, read := range [][]string{nil, {f.top + "/home/tools/.npmrc"}} {
		if out, _ := f.run(f.start(Spec{Read: read}), "cat $top/home/tools/.npmrc"); (out == token) != (read != nil) {
			t.Errorf("with %v: %s", read, out)
		}
	}
}

func TestWriteGrant(t *testing.T) {
	f := newFixture(t)
	f.write("data/old", "")
	f.write("single", "")
	grant := []string{f.top + "/data", f.top + "/single"}
	box := f.start(Spec{Write: true, Writable: grant})
	before := f.snapshot("data", "single", "outside")
	const script = "echo x > $top/data/new; echo x > $top/single; "
	_, err := box.Run(t.Context(), Command{Args: Shell(f.vars + script)})
	f.must(err)
	f.run(f.start(Spec{Writable: grant}), script)
	f.run(f.start(Spec{Write: true}), script)
	f.run(box, "echo x > $top/outside/file; echo x > $top/data/../outside/new")
	if f.snapshot("data", "single", "outside") != before {
		t.Error("something was changed without a grant")
	}
	f.succeed(box, script+"rm $top/data/old")
	f.prepare("grep x $top/data/new; grep x $top/single; test ! -e $top/data/old")
}

func TestEnvGrant(t *testing.T) {
	f := newFixture(t)
	const script = `echo "$OPENAI_API_KEY ${NOT_SET-unset}"`
	for name, want := range map[string]string{"OPENAI_API_KEY": token + " unset\n", "NOT_SET": " unset\n"} {
		for _, write := range []bool{false, true} {
			if out, _ := f.succeed(f.start(Spec{Write: write, Env: []string{name}}), script); out != want {
				t.Errorf("with %s: %q", name, out)
			}
		}
	}
}

func TestAScriptIsToldItsShellUnlessTheUserPassesTheirs(t *testing.T) {
	f := newFixture(t)
	t.Setenv("SHELL", "/bin/theirs")
	f.succeed(f.start(Spec{}), `test "$(printenv SHELL)" = "$0"`)
	f.succeed(f.start(Spec{Env: []string{"SHELL"}}), `test "$(printenv SHELL)" = /bin/theirs`)
}
