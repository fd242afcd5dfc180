package host

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// installMarks show that a folder is one toolchain and nothing else: Go, a
// virtual environment, conda, a JDK, Homebrew.
var installMarks = []string{"pkg/tool", "pyvenv.cfg", "conda-meta", "lib/jvm.cfg", "Cellar"}

// installParts are opened beside a program folder that has no such mark. The
// rest may be a project, or a tool's settings and keys.
var installParts = []string{
	"bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share", "boot", "jre", "*-linux-*", "*-none-*",
	"shims", "versions", "installs", "plugins", "completions", "*env.d", "version", "VERSION", "version.txt", "release",
}

// openPath builds the sandbox's PATH from the entries that can be opened.
func (f *finder) openPath() {
	list := f.user["PATH"]
	if list == "" {
		list = defaultPath
	}
	for _, dir := range filepath.SplitList(list) {
		if !filepath.IsAbs(dir) || slices.Contains(f.path, dir) {
			continue
		}
		// An entry in the workspace needs no grant, and gets none.
		if f.openPrograms(dir) || f.inWorkspace(dir) {
			f.path = append(f.path, dir)
		}
	}
	f.env["PATH"] = strings.Join(f.path, ":")
	if len(f.path) == 0 { // an empty PATH would mean the working directory
		f.path, f.env["PATH"] = filepath.SplitList(defaultPath), defaultPath
	}
	for _, name := range []string{"GOROOT", "JAVA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX"} {
		f.openInstall(f.resolve(f.env[name]))
	}
	for _, dir := range filepath.SplitList(f.env["LD_LIBRARY_PATH"]) {
		f.openWhole(dir)
	}
}

func (f *finder) inWorkspace(dir string) bool {
	real, _ := filepath.EvalSymlinks(dir)
	return policy.Within(dir, f.workspace) || policy.Within(real, f.workspace)
}

// openPrograms opens a folder of programs, its install, and the installs that its links lead to.
func (f *finder) openPrograms(dir string) bool {
	real := f.resolve(dir)
	if real == "" || f.seen[real] || isSystemFolder(real) {
		return f.readable(real)
	}
	f.seen[real] = true
	if f.openWhole(real) == "" {
		return false
	}
	f.openAround(real)
	for _, entry := range entries(real) {
		if entry.Type() != fs.ModeSymlink {
			continue
		}
		target := f.resolve(filepath.Join(real, entry.Name()))
		if target != "" && !f.readable(target) && isProgram(target) {
			f.openAround(filepath.Dir(target))
			f.open(target)
		}
	}
	return true
}

// openAround opens the install that a real folder of programs belongs to.
func (f *finder) openAround(dir string) {
	if prefix, _, ok := strings.Cut(dir, "/node_modules/"); ok {
		f.open(prefix + "/node_modules")
		return
	}
	if slices.Contains([]string{"bin", "sbin", "shims", "condabin", "libexec"}, filepath.Base(dir)) {
		dir = filepath.Dir(dir)
	}
	f.openInstall(dir)
}

// openInstall opens what is toolchain in a real folder.
func (f *finder) openInstall(root string) {
	if root == "" || f.seen[root+"/"] || isSystemFolder(root) || f.general(root) {
		return
	}
	f.seen[root+"/"] = true
	if slices.ContainsFunc(installMarks, func(mark string) bool { return exists(filepath.Join(root, mark)) }) {
		f.openWhole(root)
		f.openPrograms(filepath.Join(root, "bin"))
		if base := f.resolve(f.settings(filepath.Join(root, "pyvenv.cfg"))["home"]); base != "" {
			f.openAround(base)
		}
		return
	}
	for _, entry := range entries(root) {
		// A link here could be another repository's, so it is not followed.
		if entry.Type() != fs.ModeSymlink && policy.MatchesGlob(installParts, entry.Name()) {
			f.open(filepath.Join(root, entry.Name()))
		}
	}
	f.openBeside(root)
	f.openLinked(filepath.Join(root, "versions"))
}

// openBeside opens the settings that an install ships. Their comments hold made-up credentials, which do not count.
func (f *finder) openBeside(root string) {
	for mark, names := range tools().Beside {
		if !exists(filepath.Join(root, mark)) {
			continue
		}
		comments := regexp.MustCompile(`(?s)<!--.*?-->`)
		for _, name := range names {
			if path := filepath.Join(root, name); f.resolve(path) == path && !holdsCredential(comments.ReplaceAllString(readFile(path), "")) {
				f.openWhole(path)
			}
		}
	}
}

// openLinked opens the installs that a version manager's folder links to.
func (f *finder) openLinked(dir string) {
	dir = f.resolve(dir)
	for _, entry := range entries(dir) {
		if entry.Type() == fs.ModeSymlink {
			f.openInstall(f.resolve(filepath.Join(dir, entry.Name())))
		}
	}
}
