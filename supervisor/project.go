package supervisor

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/folders"
	"github.com/cordon/cordon/supervisor/internal/run"
)

// Project is a workspace and the place where Cordon keeps its records of it. All three are real paths.
type Project struct {
	// Root is the workspace.
	Root string
	// Dir is <Home>/projects/<id>. It stays the same when Root is renamed or moved.
	Dir string
	// Home is Cordon's own folder, which no run may read.
	Home string

	folder folders.Binding
}

// TrustDir returns the folder of the rules, agents and servers that the user approved for this project.
// It is Dir, unless that history began in another folder.
func (p Project) TrustDir() string { return cmp.Or(p.folder.TrustDir(), p.Dir) }

// SessionsDir returns the folder that holds one folder of traces per session.
func (p Project) SessionsDir() string { return filepath.Join(p.Dir, "sessions") }

// FindProject returns the project of dir: its git root, or else dir itself.
// It creates nothing for a project without records, and every error matches ErrUsage.
func FindProject(dir, cordonHome string) (Project, error) {
	if cordonHome == "" {
		return Project{}, run.Usagef("Cordon has no folder for its records; set CORDON_HOME")
	}
	home, err := run.RealPath(cordonHome)
	if err != nil {
		return Project{}, run.Usagef("CORDON_HOME: %w", err)
	}
	if dir, err = run.RealPath(dir); err != nil {
		return Project{}, run.Usagef("the working directory: %w", err)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Project{}, run.Usagef("%q is not a folder", dir)
	}
	root := gitRoot(dir)
	if err := checkWorkspace(root, home); err != nil {
		return Project{}, err
	}
	folder, err := folders.In(home).Find(root)
	if err != nil {
		return Project{}, run.Usagef("finding the project's records: %w", err)
	}
	return Project{Root: root, Dir: folder.HistoryDir(), Home: home, folder: folder}, nil
}

// gitRoot does not ask git, which would obey the repository's configuration.
func gitRoot(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		// A clone has a .git folder; a linked worktree or a submodule has a .git file.
		if isFile(filepath.Join(at, ".git", "HEAD")) || isFile(filepath.Join(at, ".git")) {
			return at
		}
		if at == "/" {
			return dir
		}
	}
}

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && !info.IsDir()
}

func checkWorkspace(root, cordonHome string) error {
	const next = "work in a project's own folder, and run `git init` there if it lies inside another repository"
	if root == "/" {
		return run.Usagef("/ cannot be the workspace; %s", next)
	}
	for _, home := range userHomes() {
		if policy.Within(home, root) {
			return run.Usagef("%q cannot be the workspace, because agents could read the whole home folder; %s", root, next)
		}
	}
	if policy.Within(cordonHome, root) || policy.Within(root, cordonHome) {
		return run.Usagef("the workspace %q overlaps Cordon's records in %q, so agents could reach their own traces; set CORDON_HOME to another folder", root, cordonHome)
	}
	return nil
}

// userHomes has the account's home as well as $HOME, since the keys stay there when $HOME is moved.
func userHomes() []string {
	named := []string{os.Getenv("HOME")}
	if account, err := user.Current(); err == nil {
		named = append(named, account.HomeDir)
	}
	var homes []string
	for _, name := range named {
		if home, err := run.RealPath(name); err == nil && filepath.IsAbs(name) {
			homes = append(homes, home)
		}
	}
	return homes
}
