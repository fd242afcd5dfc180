package sandbox

import (
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Between a writer's judgement and its call, another must not be able to move a folder.
func TestWritersTakeTurns(t *testing.T) {
	f := newFixture(t)
	lock := f.top + "/cache/writers.lock"
	free := func() bool {
		file, err := os.Open(lock)
		f.must(err)
		defer file.Close()
		return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
	}
	judged := 0
	box := f.start(Spec{Write: true, Cache: f.top + "/cache", Recorder: Recorder{Before: func(Change) error {
		if judged++; free() {
			t.Error("another writer could act now")
		}
		return nil
	}}})
	f.succeed(box, "mkdir new; ! true < "+lock)
	_, err := box.File(t.Context(), FileOp{Tool: "write_file", Path: "b"})
	if err != nil || judged != 2 || !free() {
		t.Errorf("%d changes, %v; the lock must be free afterwards", judged, err)
	}
}

// Otherwise one could move a package out of node_modules while the other makes a protected file in it.
func TestWritersOfNestedProjectsTakeTurns(t *testing.T) {
	f := newFixture(t)
	f.write("ws/dir/node_modules/p/index.js", "")
	lock := f.top + "/writers.lock"
	outer, moved := f.start(Spec{Write: true, Cache: f.top + "/outer", Lock: lock}), make(chan Result, 1)
	nested, err := OpenWorkspace(f.ws + "/dir")
	f.must(err)
	var st unix.Stat_t
	f.must(unix.Stat(lock, &st))
	waiting := regexp.MustCompile(fmt.Sprintf(`-> OFDLCK .*:%d `, st.Ino))
	inner := f.start(Spec{Workspace: nested, Write: true, Cache: f.top + "/inner", Lock: lock, Recorder: Recorder{Before: func(Change) error {
		go func() {
			result, _ := outer.Run(t.Context(), Command{Args: []string{"mv", "dir/node_modules/p", "p"}, Write: true})
			moved <- result
		}()
		for locks := []byte{}; len(moved) == 0 && !waiting.Match(locks); time.Sleep(time.Millisecond) {
			locks, _ = os.ReadFile("/proc/locks")
		}
		return nil
	}}})
	f.succeed(inner, "mkdir node_modules/p/.claude; ! true < "+lock)
	if result := <-moved; result.ExitCode == 0 || f.snapshot("ws/p") != "" {
		t.Errorf("a protected folder came out of the package: %+v", result)
	}
}

func TestAShutCacheStopsNoLaterRun(t *testing.T) {
	f := newFixture(t)
	f.succeed(f.start(Spec{Cache: f.top + "/cache"}), "chmod 0 $top/cache/read")
	f.succeed(f.start(Spec{Cache: f.top + "/cache"}), "touch $top/cache/read/x")
}

func TestSecretsInAFolderThatCannotBeListed(t *testing.T) {
	f := newFixture(t)
	f.write("ws/keys/server.pem", "-----BEGIN PRIVATE KEY-----\n"+token)
	f.prepare("chmod 311 keys; cat keys/server.pem")
	defer f.prepare("chmod 755 keys")
	f.succeed(f.start(Spec{}), "! cat keys/server.pem && ! $probe sys openat cwd s:keys/server.pem 0x40 0")
}

func TestProtectedIncludeOfALinkedWorktree(t *testing.T) {
	f := newFixture(t)
	f.prepare(`mv .git ../main.git; mkdir -p ../main.git/worktrees/w; cd ../main.git; echo "gitdir: $PWD/worktrees/w" > ../ws/.git
		printf '[include]\npath = extra\n' >> config; cp HEAD worktrees/w; echo $top/ws/.git > worktrees/w/gitdir`)
	f.succeed(f.start(Spec{Write: true}), "touch ../main.git/ORIG_HEAD; ! touch ../main.git/extra")
}
