// Package survey walks a workspace for what a path alone does not tell: which
// files are secrets, and where protected links and git settings point.
package survey

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

const (
	// maxEntries bounds a walk. Past it nothing runs, since a secret might be missed.
	maxEntries = 5_000_000
	// maxRead bounds what is read of one secret or git configuration.
	maxRead = 1 << 20
)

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
	entries int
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
	err = s.walk(unix.AT_FDCWD, root, "", s.inspect)
	if err == nil && len(s.linked) > 0 {
		s.entries = 0
		err = s.walk(unix.AT_FDCWD, root, "", s.findLinks)
	}
	for _, list := range []*[]string{&s.Secrets, &s.Pinned} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return s.Result, err
}

// walk visits what lies beneath the folder name of parent. dir is its relative
// path, which is empty or ends in a slash.
func (s *surveyor) walk(parent int, name, dir string, visit func(path string, e fs.DirEntry)) error {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	var entries []fs.DirEntry
	if err == nil {
		f := os.NewFile(uintptr(fd), s.root+"/"+dir)
		defer f.Close()
		entries, err = f.ReadDir(0)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.hide(dir) // it may hold anything
	}
	if s.entries += len(entries); s.entries > maxEntries {
		return fmt.Errorf("%s holds more than %d files, too many to search for secrets; start in a smaller folder", s.root, maxEntries)
	}
	for _, e := range entries {
		path := dir + e.Name()
		visit(path, e)
		if e.IsDir() && e.Name() != ".git" {
			if err := s.walk(fd, e.Name(), path+"/", visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *surveyor) hide(path string) { s.Secrets = append(s.Secrets, filepath.Join(s.root, path)) }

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
	s.Files[path] = values(read(s.files.OpenFile, path))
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
