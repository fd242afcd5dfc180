package sandbox

import (
	"os"
	"testing"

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
	box := f.start(Spec{Write: true, Cache: f.top + "/cache", Before: func(Change) error {
		if judged++; free() {
			t.Error("another writer could act now")
		}
		return nil
	}})
	f.succeed(box, "mkdir new; ! true < "+lock)
	_, err := box.File(t.Context(), FileOp{Tool: "write_file", Path: "b"})
	if err != nil || judged != 2 || !free() {
		t.Errorf("%d changes, %v; the lock must be free afterwards", judged, err)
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
	f.succeed(f.start(Spec{Write: true}), "touch ../main.git/index; ! touch ../main.git/extra")
}
