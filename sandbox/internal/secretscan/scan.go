// Package secretscan walks a workspace for what a path alone does not tell: which
// files are secrets, and where protected links and git settings point.
//
// It runs in the supervisor, unconfined. It writes only the file in which it remembers folders.
package secretscan

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/credential"
	"github.com/cordon/cordon/sandbox/internal/host"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// Result is what a walk found.
type Result struct {
	wire.SecretScan
	// Files holds the texts worth masking, by secret file or git configuration, relative to the workspace if inside it.
	Files map[string][]string
}

type scanner struct {
	Result
	root    string
	gitDirs []string
	files   *os.Root
	names   *policy.Secrets
	rules   []policy.Rule
	// userHooks and userConfigs come from the user's git configuration, and may lie in the workspace.
	userHooks, userConfigs []string
	// linked holds the secrets that have further names.
	linked []fs.FileInfo
	// seen holds the folders that can be remembered.
	seen []*folder
	// err is set if a file could not be searched whole. Nothing may run then, since its values would not be masked.
	err error
}

// Scan searches the workspace at a real path, whose git folders and settings h, unless nil, has found outside it.
// memoryFile, unless empty, is where scans remember folders; it changes their cost and never their result.
func Scan(root, memoryFile string, h *host.Host, names *policy.Secrets, rules ...policy.Rule) (Result, error) {
	s := &scanner{root: root, names: names, rules: rules}
	if h != nil {
		s.gitDirs, s.userHooks, s.userConfigs = h.GitDirs, h.GitHooks, h.GitConfigs
	}
	return s.scanAt(time.Now(), memoryFile)
}

func (s *scanner) scanAt(now time.Time, memoryFile string) (Result, error) {
	m := s.recall(memoryFile, now)
	found, err := s.scan(m)
	if err == nil && m != nil && m.outdated(s.seen) {
		_ = store(memoryFile, encode(s.seen, m.key)) // without it the next walk is only slower
	}
	return found, err
}

func (s *scanner) scan(m *memory) (_ Result, err error) {
	if s.files, err = os.OpenRoot(s.root); err != nil {
		return Result{}, err
	}
	defer s.files.Close()
	s.Files = map[string][]string{}
	s.pinUserGit()
	for _, dir := range s.gitDirs {
		s.readGitDir(dir, s.root)
	}
	err = s.walk((*scanner).inspect, m)
	if err == nil && len(s.linked) > 0 {
		err = s.walk((*scanner).findLinks, nil)
	}
	for _, list := range []*[]string{&s.Secrets, &s.Pinned, &s.PinnedConfig, &s.RelativeHooks} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return s.Result, cmp.Or(err, s.err, s.checkValues())
}

func (s *scanner) hide(path string) { s.Secrets = append(s.Secrets, filepath.Join(s.root, path)) }

// mask adds to a file's values, since a secret can be read as git's configuration too.
func (s *scanner) mask(path string, found []string) {
	all := slices.Concat(s.Files[path], found)
	slices.Sort(all)
	s.Files[path] = slices.Compact(all)
}

// inspect is a visitor. Its answer is remembered, so it must not depend on what a file holds.
func (s *scanner) inspect(path string, e entry) (matters bool) {
	denied := s.applyRules(path, e)
	switch {
	case e.kind == isLink:
		s.inspectLink(path)
	case e.kind == isFolder && e.name == ".git":
		dir := filepath.Join(s.root, path)
		s.readGitDir(dir, filepath.Dir(dir))
	case e.kind == isFolder:
	case e.name == ".git":
		s.readGitFile(path)
	case s.names.Match(path):
		s.addSecret(path)
	default:
		return s.inspectContent(path, s.names.ByContent(path)) || denied
	}
	return true
}

// inspectContent judges a file by what it holds, and reports whether its kind ever calls for that.
func (s *scanner) inspectContent(path string, kind policy.Content) bool {
	if kind == policy.Plain {
		return false
	}
	text := s.read(s.files.OpenFile, path)
	if kind == policy.SecretIfKey {
		if strings.Contains(text, "PRIVATE KEY-----") {
			s.addSecret(path)
		}
		return true
	}
	found := credential.InSettings(text)
	if len(found) > 0 {
		s.mask(path, found)
	}
	if len(found) > 0 && kind == policy.SecretIfCredential {
		s.hideWithLinks(path)
	}
	return true
}

// applyRules hides a denied file. The gate sees real paths only, so a denied link is pinned with its target.
func (s *scanner) applyRules(path string, e entry) (denied bool) {
	nestedGit := e.kind == isFolder && strings.HasSuffix(path, "/.git")
	if len(s.rules) == 0 || e.kind == isFolder && !nestedGit {
		return false
	}
	file := filepath.Join(s.root, path)
	if nestedGit { // The walk does not enter it, so one file stands for all.
		file += "/HEAD"
	}
	switch rule, found := policy.MatchPath(s.rules, s.root, file); {
	case !found || rule.Verdict != policy.Deny:
		return false
	case e.kind == isLink:
		s.pin(file)
	default:
		s.hide(path)
	}
	return true
}

func (s *scanner) inspectLink(path string) {
	link := filepath.Join(s.root, path)
	if policy.Protected(path) != "" {
		s.pin(link)
	} else if policy.ConfigKindOf(path) != policy.NoConfig {
		s.pinConfig(link, false)
	}
	secret, kind := s.names.Match(path), s.names.ByContent(path)
	if !secret && kind == policy.Plain {
		return
	}
	// A link named .env is what programs read, so its target is the secret.
	real, err := filepath.EvalSymlinks(link)
	target, inside := strings.CutPrefix(real, s.root+"/")
	if info, _ := s.files.Lstat(target); err != nil || !inside || info == nil || !info.Mode().IsRegular() {
		return
	}
	if secret {
		s.addSecret(target)
	} else {
		s.inspectContent(target, kind)
	}
}

func (s *scanner) addSecret(path string) {
	s.mask(path, credential.InSecretFile(s.read(s.files.OpenFile, path)))
	s.hideWithLinks(path)
}

func (s *scanner) hideWithLinks(path string) {
	s.hide(path)
	if info, err := s.files.Lstat(path); err == nil && hasLinks(info) {
		s.linked = append(s.linked, info)
	}
}

// findLinks is a visitor to which everything matters, since any file can be a secret's other name.
func (s *scanner) findLinks(path string, _ entry) (matters bool) {
	info, err := os.Lstat(s.root + "/" + path)
	if err == nil && hasLinks(info) && slices.ContainsFunc(s.linked, func(secret fs.FileInfo) bool { return os.SameFile(secret, info) }) {
		s.hide(path)
	}
	return true
}

func hasLinks(info fs.FileInfo) bool {
	st, ok := info.Sys().(*syscall.Stat_t)
	return ok && st.Nlink > 1
}
