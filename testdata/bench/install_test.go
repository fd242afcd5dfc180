package bench

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// installPairs is how many pairs a row of this file takes.
const installPairs = 5

// repository returns a fresh one that ignores what package managers write, after a script has prepared it.
// Nothing is deleted between pairs: ext4 is slow to create files among inodes that were just freed.
func repository(t *testing.T, script string) *project {
	p := newProject(t)
	p.run("bash", "-ec", `git init -qb main; printf 'node_modules\n.venv\ntarget\n' > .gitignore; `+script)
	syscall.Sync()
	return p
}

// againstBare times a command in a fresh repository on each side. check is a script that must then succeed.
func (r row) againstBare(t *testing.T, prepare, command, check string) {
	side := func(measure func(*project) time.Duration) func() time.Duration {
		return func() time.Duration {
			p := repository(t, prepare)
			took := measure(p)
			p.run("bash", "-ec", check)
			return took
		}
	}
	r.compare(installPairs,
		side(func(p *project) time.Duration { return p.call(1, shell(command, true))() }),
		side(func(p *project) time.Duration { return p.process("bash", "-c", command)() }))
}

func TestNodeModules(t *testing.T) {
	source := newProject(t)
	source.run("bash", "-ec", `echo '{"name": "bench"}' > package.json
		npm install --ignore-scripts --no-audit --no-fund --omit-lockfile-registry-resolved=false \
			--save-exact eslint@8.57.1 jest@29.7.0 lodash@4.17.21 ramda@0.30.1 rxjs@7.8.1 typescript@5.6.3
		tar cf modules.tar node_modules`)
	count, _ := source.run("bash", "-c", "find node_modules -type f | wc -l")
	files := strings.TrimSpace(count)
	whole := "test $(find node_modules -type f | wc -l) = " + files
	unpack := "tar xf modules.tar --no-same-owner --no-same-permissions"
	row{"npm ci of " + files + " files", "bare", 1.25}.againstBare(t,
		"cp "+source.dir+"/package*.json .", "npm ci --offline --ignore-scripts --no-audit --no-fund", whole)
	row{"the same beside a secret", "without", 1.1}.againstNoSecret(t,
		"cp "+source.dir+"/package*.json .", "npm ci --offline --ignore-scripts --no-audit --no-fund")
	row{"tar -x of node_modules", "bare", 4}.againstBare(t, "cp "+source.dir+"/modules.tar .", unpack, whole)
	row{"rm -rf node_modules", "bare", 2.5}.againstBare(t, "tar xf "+source.dir+"/modules.tar", "rm -rf node_modules", "test ! -e node_modules")
}

func TestPip(t *testing.T) {
	source := newProject(t)
	source.run("python3", "-m", "pip", "download", "--quiet", "--only-binary=:all:", "--dest=wheels", "django==5.1.4", "pytest==8.3.4")
	row{"pip install of Django and pytest", "bare", 1.25}.againstBare(t, "cp -r "+source.dir+"/wheels .; python3 -m venv .venv",
		".venv/bin/pip install --quiet --no-index --find-links=wheels django pytest", ".venv/bin/python -c 'import django, pytest'")
}

func TestCheckout(t *testing.T) {
	source := repository(t, "git add -A; git -c user.name=Bench -c user.email=bench@example.com commit -qm empty; git checkout -qb full")
	for i := range 2000 {
		source.write("tree/"+nameOf(i), strings.Repeat(fmt.Sprintf("line of file %6d\n", i), 1+i%200))
	}
	source.run("bash", "-ec", "git add -A; git -c user.name=Bench -c user.email=bench@example.com commit -qm full; git checkout -q main; git gc -q")
	row{"git checkout that adds 2,000 files", "bare", 2.5}.againstBare(t, "rm -r .git; cp -a "+source.dir+"/.git .; git reset -q --hard",
		"git checkout -q full", "test $(find tree -type f | wc -l) = 2000")
}

func TestStore(t *testing.T) {
	const rounds, mark = 100, 2
	r := row{fmt.Sprint("the store after ", rounds, " rounds of edit and cargo build"), "one build", mark}
	if r.lacks("cargo") {
		return
	}
	p := repository(t, "cargo init -q --name hello --vcs none; cargo build -q --offline")
	for round := range rounds {
		p.run(*cordon, "exec", "--write", "--", "bash", "-ec", fmt.Sprintf(`sed -i 's/".*"/"round %d"/' src/main.rs; cargo build -q --offline`, round))
	}
	if out, _ := p.run("target/debug/hello"); out != fmt.Sprintf("round %d\n", rounds-1) {
		t.Fatalf("the last build prints %q", out)
	}
	stores, _ := filepath.Glob(p.home + "/projects/*/store")
	store, build := megabytesIn(t, stores[0]), megabytesIn(t, p.dir+"/target")
	fmt.Fprintf(table, "%s\t%s\t%.1f MB\t%.1f MB\t%.2f×\t\t1\t%s\t%s\n", r.work, r.against, store, build, store/build, r.limit(), verdict(store/build, mark))
}

// megabytesIn adds up the blocks of a folder's files, each once.
func megabytesIn(t *testing.T, dir string) (total float64) {
	counted := map[uint64]bool{}
	must(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			if st, _ := info.Sys().(*syscall.Stat_t); !counted[st.Ino] {
				counted[st.Ino], total = true, total+float64(st.Blocks)*512/1e6
			}
		}
		return err
	}))
	return total
}
