// Package survey walks a workspace for what a path alone does not tell: which
// files are secrets, and where protected links and git settings point.
package survey

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// maxRead bounds what is read of one secret or git configuration.
const maxRead = 1 << 20

// Result is what a walk found.
type Result struct {
	wire.Survey
	// Files holds the texts worth masking, by secret file or git configuration, relative to the workspace if inside it.
	Files map[string][]string
}

type surveyor struct {
	Result
	root    string
	gitDirs []string
	files   *os.Root
	names   *policy.Secrets
	rules   []policy.Rule
	// linked holds the secrets that have further names.
	linked []fs.FileInfo
}

// Take surveys the workspace at a real path, whose git folders may lie outside it.
func Take(root string, gitDirs []string, names *policy.Secrets, rules ...policy.Rule) (Result, error) {
	files, err := os.OpenRoot(root)
	if err != nil {
		return Result{}, err
	}
	defer files.Close()
	s := &surveyor{root: root, gitDirs: gitDirs, files: files, names: names, rules: rules}
	s.Files = map[string][]string{}
	for _, dir := range gitDirs {
		s.readGitDir(dir, root)
	}
	err = s.walk((*surveyor).inspect)
	if err == nil && len(s.linked) > 0 {
		err = s.walk((*surveyor).findLinks)
	}
	for _, list := range []*[]string{&s.Secrets, &s.Pinned} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return s.Result, err
}

func (s *surveyor) hide(path string) { s.Secrets = append(s.Secrets, filepath.Join(s.root, path)) }

// mask adds to a file's values, since a secret can be read as git's configuration too.
func (s *surveyor) mask(path string, found []string) {
	all := slices.Concat(s.Files[path], found)
	slices.Sort(all)
	s.Files[path] = slices.Compact(all)
}

func (s *surveyor) inspect(path string, e fs.DirEntry) {
	s.applyRules(path, e)
	switch {
	case e.Type() == fs.ModeSymlink:
		s.inspectLink(path)
	case e.IsDir() && e.Name() == ".git":
		dir := filepath.Join(s.root, path)
		s.readGitDir(dir, filepath.Dir(dir))
	case e.IsDir():
	case e.Name() == ".git":
		s.readGitFile(path)
	case s.names.Match(path), s.holdsKey(path):
		s.addSecret(path)
	}
}

// applyRules hides a denied file. The gate sees real paths only, so a denied link is pinned with its target.
func (s *surveyor) applyRules(path string, e fs.DirEntry) {
	nestedGit := e.IsDir() && strings.HasSuffix(path, "/.git")
	if len(s.rules) == 0 || e.IsDir() && !nestedGit {
		return
	}
	file := filepath.Join(s.root, path)
	if nestedGit { // The walk does not enter it, so one file stands for all.
		file += "/HEAD"
	}
	switch rule, found := policy.MatchPath(s.rules, s.root, file); {
	case !found || rule.Verdict != policy.Deny:
	case e.Type() == fs.ModeSymlink:
		s.pin(file)
	default:
		s.hide(path)
	}
}

func (s *surveyor) inspectLink(path string) {
	link := filepath.Join(s.root, path)
	if policy.Protected(path) != "" {
		s.pin(link)
	}
	if !s.names.Match(path) {
		return
	}
	// A link named .env is what programs read, so its target is the secret.
	real, err := filepath.EvalSymlinks(link)
	target, inside := strings.CutPrefix(real, s.root+"/")
	if info, _ := s.files.Lstat(target); err == nil && inside && info != nil && info.Mode().IsRegular() {
		s.addSecret(target)
	}
}

// holdsKey tells a private key from a certificate, which share an extension.
func (s *surveyor) holdsKey(path string) bool {
	return strings.EqualFold(filepath.Ext(path), ".pem") && !s.names.Exempt(path) &&
		bytes.Contains(read(s.files.OpenFile, path), []byte("PRIVATE KEY-----"))
}

func (s *surveyor) addSecret(path string) {
	s.hide(path)
	s.mask(path, values(read(s.files.OpenFile, path)))
	if info, err := s.files.Lstat(path); err == nil && hasLinks(info) {
		s.linked = append(s.linked, info)
	}
}

func (s *surveyor) findLinks(path string, e fs.DirEntry) {
	info, err := e.Info()
	if err == nil && hasLinks(info) && slices.ContainsFunc(s.linked, func(secret fs.FileInfo) bool { return os.SameFile(secret, info) }) {
		s.hide(path)
	}
}

func hasLinks(info fs.FileInfo) bool {
	st, ok := info.Sys().(*syscall.Stat_t)
	return ok && st.Nlink > 1
}

// read returns the start of a regular file, or nothing. It never waits, as it would on a FIFO.
func read(open func(string, int, fs.FileMode) (*os.File, error), path string) []byte {
	f, err := open(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(f, maxRead)) // a part is better than nothing
	return data
}
