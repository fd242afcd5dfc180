package host

import (
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxGitFiles bounds the configuration files read, so that includes cannot loop.
const maxGitFiles = 64

// gitUser is all that a sandbox learns of the user's git configuration.
type gitUser struct {
	name, email string
	ignoreFile  string
	ignore      string // the text of ignoreFile
	files       int
}

func (f *finder) findGitUser() {
	config := f.located("XDG_CONFIG_HOME", ".config")
	f.git.ignoreFile = under(config, "git/ignore")
	files := []string{under(config, "git/config"), under(f.home, ".gitconfig")}
	if file, ok := f.user["GIT_CONFIG_GLOBAL"]; ok {
		files = []string{file}
	}
	for _, file := range files {
		f.readGitUser(file)
	}
	f.git.ignore = readFile(f.resolve(f.git.ignoreFile))
}

func (f *finder) readGitUser(file string) {
	if f.git.files++; f.git.files > maxGitFiles {
		return
	}
	dir := filepath.Dir(file)
	for _, s := range parseGitConfig(readFile(f.resolve(file))) {
		switch name := s.name(); {
		case name == "user.name":
			f.git.name = s.value
		case name == "user.email":
			f.git.email = s.value
		case name == "core.excludesfile":
			f.git.ignoreFile = f.expand(s.value)
		case name == "include.path", s.section == "includeif" && s.key == "path" && f.applies(s.subsection, dir):
			f.readGitUser(relativeTo(dir, f.expand(s.value)))
		}
	}
}

// applies judges an include's gitdir condition, which is how people keep a work and a private identity.
func (f *finder) applies(condition, dir string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if rest, ok := strings.CutPrefix(pattern, "./"); ok {
		pattern = dir + "/" + rest
	}
	if pattern = f.expand(pattern); !filepath.IsAbs(pattern) {
		pattern = "**/" + pattern
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	gitDir := f.gitDir
	if kind == "gitdir/i" {
		kind, pattern, gitDir = "gitdir", strings.ToLower(pattern), strings.ToLower(gitDir)
	}
	ok, _ := doublestar.Match(pattern, gitDir)
	return ok && kind == "gitdir"
}

func (f *finder) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && f.home != "" {
		return f.home + "/" + rest
	}
	return path
}

// config returns the sandbox's global git configuration. Git distrusts another
// owner's repository for the programs that it names; here those are confined.
func (g gitUser) config() string {
	text := "[safe]\n\tdirectory = *\n[user]\n"
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	if g.name != "" {
		text += "\tname = \"" + escape.Replace(g.name) + "\"\n"
	}
	if g.email != "" {
		text += "\temail = \"" + escape.Replace(g.email) + "\"\n"
	}
	return text
}
