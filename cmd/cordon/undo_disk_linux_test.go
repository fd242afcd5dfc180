package main

import (
	"maps"
	"os"
	"syscall"
	"testing"
)

// smallDisk puts a file system of 4 MiB at dir.
func (p project) smallDisk(dir string) {
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=4m,mode=0700"); err != nil {
		if os.Getenv("CI") == "true" && os.Geteuid() == 0 {
			p.t.Fatal(err)
		}
		p.t.Skipf("a full disk needs the right to mount: %v", err)
	}
	p.t.Cleanup(func() { p.check(syscall.Unmount(dir, syscall.MNT_DETACH)) })
}

func TestUndoStoreOnAFullDisk(t *testing.T) {
	p := newProject(t, "")
	p.smallDisk(p.home)
	p.user("seq 1000000 > big")
	want := p.tree()
	p.match(p.expect(1, "exec", "--write", "--", "rm", "big"), `(?i)no space left|disk is full`)
	p.expectTree(want, "after the refusal")
	p.expect(0, "undo", p.write("touch small"))
}

func TestUndoOntoAFullDisk(t *testing.T) {
	p := newProject(t, "")
	p.smallDisk(p.dir)
	p.user("seq 400000 > big")
	want := p.tree()
	run := p.write("echo short > big")
	p.user("seq 400000 > filler")
	full := p.tree()
	status, out := p.try("undo", run)
	if p.match(out, `(?i)no space left|disk is full`); status == 0 {
		t.Error("the undo reported success")
	}
	p.expectTree(full, "after the failed undo")
	p.user("rm filler")
	p.expect(0, "undo", run)
	p.expectTree(want, "after the second undo")
}

func TestUndoWithNoRoomForTwoCopies(t *testing.T) {
	const big, fill = "seq 400000", "cat /dev/zero > filler || :"
	for name, c := range map[string]struct{ small, before, run, after string }{
		"the workspace's disk":       {"workspace", big + " > big", "echo 0 | dd of=big conv=notrunc", ""},
		"a full workspace":           {"workspace", "echo old > a", "echo new > a", fill},
		"the store's disk":           {"home", big + " > big", "echo 0 | dd of=big conv=notrunc", ""},
		"a new file":                 {"both", "", big + " > big", ""},
		"a deleted file":             {"both", big + " > big", "rm big", ""},
		"a disk that the user fills": {"both", "echo old > a; echo old > b", "echo new > a; rm b; touch c", fill},
		"a disk that the run fills":  {"both", "echo old > a", "echo new > a; cat /dev/zero > junk", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "")
			disk := map[string]string{"workspace": p.dir, "home": p.home, "both": t.TempDir()}[c.small]
			if p.smallDisk(disk); c.small == "both" {
				p.dir, p.home = disk+"/workspace", disk+"/home"
				p.check(os.Mkdir(p.dir, 0o755))
			}
			p.user(c.before)
			want := p.tree()
			_, out := p.try("exec", "--write", "--", "sh", "-c", c.run)
			if maps.Equal(p.tree(), want) {
				t.Fatalf("the run changed nothing:\n%s", out)
			}
			p.user(c.after)
			p.expect(0, "undo", p.lastRun("exec", ""))
			p.user("rm -f filler")
			p.expectTree(want, "after the undo")
		})
	}
}
