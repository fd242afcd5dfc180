package secretscan

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cordon/cordon/policy"
)

// Whichever goroutine takes a folder, its findings must reach the result.
func TestASharedWalkLosesNothing(t *testing.T) {
	const folders = 200
	root, err := filepath.EvalSymlinks(t.TempDir())
	var secrets, pinned []string
	for i := range folders {
		dir := fmt.Sprintf("%s/%d/%d", root, i%10, i)
		alias, target := fmt.Sprintf("%s/alias%d", root, i), dir+"/settings"
		err = errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(dir+"/.env", fmt.Appendf(nil, "TOKEN=value-number-%06d\n", i), 0o600),
			os.Link(dir+"/.env", alias), os.Symlink("settings", dir+"/.vscode"), os.WriteFile(dir+"/plain", nil, 0o600))
		secrets, pinned = append(secrets, dir+"/.env", alias), append(pinned, dir+"/.vscode", target)
	}
	names, badNames := policy.NewSecrets(nil)
	if err := errors.Join(err, badNames); err != nil {
		t.Fatal(err)
	}
	found, err := Scan(root, "", nil, names)
	slices.Sort(secrets)
	slices.Sort(pinned)
	if err != nil || !slices.Equal(found.Secrets, secrets) || !slices.Equal(found.PinnedConfig, pinned) || len(found.Files) != folders {
		t.Errorf("%d secrets, %d pins and %d files of %d, %d and %d: %v",
			len(found.Secrets), len(found.PinnedConfig), len(found.Files), len(secrets), len(pinned), folders, err)
	}
}

// A file is read once as a secret and once as git's configuration, in either order.
func TestASecretThatGitIncludesKeepsAllItsValues(t *testing.T) {
	const repositories = 20
	root, err := filepath.EvalSymlinks(t.TempDir())
	for i := range repositories {
		dir := fmt.Sprintf("%s/%d", root, i)
		err = errors.Join(err, os.MkdirAll(dir+"/.git", 0o700),
			os.WriteFile(dir+"/.git/config", fmt.Appendf(nil, "[include]\npath = ../../%d.env\n", i), 0o600),
			os.WriteFile(dir+".env", []byte("token = a-token-value\nurl = https://me:a-passphrase@example.com\n"), 0o600))
	}
	names, badNames := policy.NewSecrets(nil)
	if err := errors.Join(err, badNames); err != nil {
		t.Fatal(err)
	}
	found, err := Scan(root, "", nil, names)
	if err != nil {
		t.Fatal(err)
	}
	for i := range repositories {
		name := fmt.Sprintf("%d.env", i)
		if got := found.Files[name]; !slices.Contains(got, "a-token-value") || !slices.Contains(got, "a-passphrase") {
			t.Errorf("%s has only %q to mask", name, got)
		}
	}
}
