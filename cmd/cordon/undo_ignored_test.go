package main

import (
	"fmt"
	"testing"
)

func TestAnIgnoredFileThatWasOnlyOpenedAtFirstIsRestored(t *testing.T) {
	p := newProject(t, "")
	p.user(`echo '*.db' > .gitignore; printf 'rows\0' > my.db`)
	want := p.tree()
	// A database does this for a query, and then for an update.
	run := p.during(": >> my.db; echo; read _; echo row >> my.db", func() { p.awaitRelease("my.db") })
	p.expect(0, "undo", run)
	p.expectTree(want, "after the undo")
}

func TestIgnoredFilesOfOneSizeAndTimeAreToldApart(t *testing.T) {
	const unpack = "echo 1.0.%d > deps/version; touch -d 1985-10-26 deps/version"
	for name, script := range map[string]string{"at once": "rm deps/version; %s; echo; read _", "later": "rm deps/version; echo; read _; %s"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "")
			p.user("echo deps > .gitignore; mkdir deps; " + fmt.Sprintf(unpack, 1))
			run := p.during(fmt.Sprintf(script, fmt.Sprintf(unpack, 2)), func() { p.awaitRelease("deps/version") })
			for _, step := range [][2]string{{"undo", "1.0.1"}, {"redo", "1.0.2"}, {"undo", "1.0.1"}} {
				p.expect(0, step[0], run)
				p.match(p.read("deps/version"), step[1])
			}
		})
	}
}

func TestABackupDoesNotMakeTheUsersFileBuildOutput(t *testing.T) {
	p := newProject(t, "")
	p.user("echo data > .gitignore; mkdir data; head -c 2M /dev/urandom > data/db")
	want := p.tree()
	var runs []string
	for _, script := range []string{"cp -p data/db data/backup", "rm data/db", "cp data/backup data/db", "rm data/db"} {
		runs = append(runs, p.write(script))
	}
	for i := range runs {
		p.expect(0, "undo", runs[len(runs)-1-i])
	}
	p.expectTree(want, "after every undo")
}
