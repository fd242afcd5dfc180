package sandbox

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
)

//go:embed testdata/writers.v1.lock
var killedRestoreNote string

func fileState(text string, mode fs.FileMode) PathState {
	return PathState{Exists: true, Mode: mode, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
}

// rewrite is the operation that changes an ordinary file's text.
func rewrite(path, from, to string) RestoreOp {
	return RestoreOp{Path: path, From: fileState(from, 0o644), To: fileState(to, 0o644), Content: strings.NewReader(to)}
}

// notRestored checks that an operation fails for a cause, and that no file or mode changes.
func (f *fixture) notRestored(box *Box, op RestoreOp, cause string) {
	f.Helper()
	const list = "cd $top; find ws outside -printf '%p %M %l\n' -type f -exec cksum {} + | sort"
	before, _ := f.bare(list)
	if err := box.Restore(f.Context(), op); err == nil || !strings.Contains(err.Error(), cause) {
		f.Errorf("%s: got %v, want %q", op.Path, err, cause)
	}
	if after, _ := f.bare(list); after != before || before == "" {
		f.Errorf("%s: the files changed from\n%s\nto\n%s", op.Path, before, after)
	}
}

func TestRestoreBetweenAllKinds(t *testing.T) {
	f := newFixture(t)
	box, big := f.start(Spec{Write: true}), strings.Repeat("x", 200_000)
	kinds := map[string]PathState{
		"test ! -e x -a ! -L x":                       {},
		`test "$(stat -c %A%s x)" = -r--r-----200000`: fileState(big, 0o440),
		`test "$(stat -c %A%s x)" = -rwx------200000`: fileState(big, 0o700),
		`test "$(stat -c %A x)" = dr-xr-x---`:         {Exists: true, Mode: fs.ModeDir | 0o550},
		`test "$(stat -c %A x)" = prw-------`:         {Exists: true, Mode: fs.ModeNamedPipe | 0o600},
		`test "$(readlink x)" = ../outside`:           {Exists: true, Mode: fs.ModeSymlink, Target: "../outside"},
	}
	var now PathState
	move := func(to PathState) {
		for range 2 { // The second finds nothing to do.
			f.must(box.Restore(t.Context(), RestoreOp{Path: "x", From: now, To: to, Content: strings.NewReader(big)}))
		}
		now = to
	}
	for _, from := range kinds {
		for check, to := range kinds {
			move(from)
			move(to)
			f.prepare(check + "; test ! -e .cordon-restore-*")
		}
	}
}

func TestRestoreRefuses(t *testing.T) {
	f := newFixture(t)
	f.prepare("ln -s ../outside swapped; ln -s ../outside/file link; ln ../outside/file hard")
	box := f.start(Spec{Write: true})
	with := func(content io.Reader) RestoreOp {
		op := rewrite("a.txt", "a\n", "new")
		op.Content = content
		return op
	}
	f.notRestored(box, rewrite("a.txt", "other", "new"), ErrChanged.Error())
	f.notRestored(box, rewrite("swapped/file", "outside\n", "new"), ErrChanged.Error())
	f.notRestored(box, rewrite("link", "outside\n", "new"), ErrChanged.Error())
	f.notRestored(box, rewrite("../outside/file", "outside\n", "new"), "leads out")
	f.notRestored(box, rewrite(f.top+"/outside/file", "outside\n", "new"), "outside the workspace")
	f.notRestored(box, RestoreOp{Path: "hard", From: fileState("outside\n", 0o644), To: fileState("outside\n", 0o600)}, "hard link")
	f.notRestored(box, RestoreOp{Path: ".mcp.json", To: fileState("", 0o755)}, "refused")
	f.notRestored(box, RestoreOp{Path: "dir", From: PathState{Exists: true, Mode: fs.ModeDir | 0o755}}, ErrNotEmpty.Error())
	f.notRestored(box, RestoreOp{Path: "x", To: PathState{Exists: true, Mode: fs.ModeDevice}}, "device")
	f.notRestored(box, with(strings.NewReader("damaged")), "expected hash")
	f.notRestored(box, with(iotest.ErrReader(errors.New("bad disk"))), "bad disk")
	f.notRestored(f.start(Spec{}), rewrite("a.txt", "a\n", "new"), "read-only")
	unrecorded := f.start(Spec{Write: true, Recorder: Recorder{Before: func(Change) error { return errors.New("no room") }}})
	f.notRestored(unrecorded, rewrite("a.txt", "a\n", "new"), "no room")

	stop := f.background(f.start(Spec{Write: true}), true, "exec 3>> a.txt; echo held; exec sleep 60")
	f.notRestored(box, rewrite("a.txt", "a\n", "new"), ErrChanged.Error())
	stop()

	f.must(box.Restore(t.Context(), rewrite("a.txt", "a\n", "new")))
	f.prepare("test $(cat a.txt) = new; chmod 200 hard")
	f.notRestored(box, rewrite("hard", "outside\n", "new"), "hard link")
}

func TestRestoreKeepsWhatTheUserDoesMeanwhile(t *testing.T) {
	for _, change := range []string{"echo more >> a.txt", "chmod +x a.txt"} {
		f := newFixture(t)
		box := f.start(Spec{Write: true, Recorder: Recorder{Before: func(Change) error { _, err := f.bare(change); return err }}})
		if err := box.Restore(t.Context(), rewrite("a.txt", "a\n", "new")); !errors.Is(err, ErrChanged) {
			t.Errorf("%s: got %v", change, err)
		}
		f.prepare("grep -qx a a.txt; test ! -e .cordon-restore-*")
	}
}

func TestRestoreLeavesASecretClosed(t *testing.T) {
	f := newFixture(t)
	f.write("ws/.env", "A=1")
	box := f.start(Spec{Write: true})
	f.must(box.Restore(t.Context(), rewrite(".env", "A=1", "A=2")))
	f.run(box, "echo A=3 > .env")
	f.prepare("test $(cat .env) = A=2")
}

func TestRestoreInClosedFolders(t *testing.T) {
	FirstPassOnly(t, "the made-up user may not use the engine")
	if os.Geteuid() == 0 {
		if out, err := again(t, &syscall.Credential{Uid: 12345, Gid: 12345}, "^TestRestoreInClosedFolders$"); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	f := newFixture(t)
	box := f.start(Spec{Write: true, Cache: t.TempDir()})
	f.prepare("mkdir dir/sub; echo old > dir/sub/f; chmod 0 dir/sub/f; chmod 500 dir/sub; chmod 0 dir")
	op := rewrite("dir/sub/f", "", "new")
	op.From = fileState("old\n", 0)
	f.must(box.Restore(t.Context(), op))
	f.prepare("test $(stat -c %a dir) = 0; chmod 700 dir; test $(stat -c %a dir/sub) = 500; chmod 700 dir/sub; test $(cat dir/sub/f) = new")
}

func TestRestoreThatWasKilledIsClearedAway(t *testing.T) {
	f := newFixture(t)
	workspace, err := OpenWorkspace(f.ws)
	f.must(err)
	f.write("ws/dir/.cordon-restore-SAMPLE", "half")
	f.write("cache/writers.lock", strings.ReplaceAll(killedRestoreNote, "WORKSPACE", workspace.root))
	spec := Spec{Workspace: workspace, Write: true, Cache: f.top + "/cache"}
	f.start(spec)
	f.prepare("test $(stat -c %a dir) = 555; chmod 755 dir; test $(ls -A dir) = b.txt; test ! -s ../cache/writers.lock")

	f.write("cache/writers.lock", "2 unknown\n")
	if _, err := Start(t.Context(), OnTestBackend(spec)); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("a newer note: got %v", err)
	}
}
