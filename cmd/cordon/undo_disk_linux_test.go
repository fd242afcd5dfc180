package main

import (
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
