package secretscan

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
)

func scanOf(t *testing.T, prepare func(root string) error, patterns ...string) (string, Result, error) {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	names, badNames := policy.NewSecrets(patterns)
	if err := errors.Join(err, badNames, prepare(root)); err != nil {
		t.Fatal(err)
	}
	found, err := Scan(root, "", nil, names)
	return root, found, err
}

func TestAFileTooLargeToSearchStopsTheScan(t *testing.T) {
	large := func(name, start string) func(string) error {
		return func(root string) error {
			return errors.Join(os.WriteFile(root+"/"+name, []byte(start), 0o600), os.Truncate(root+"/"+name, maxRead+1))
		}
	}
	for _, name := range []string{".env", ".npmrc", "a.tfvars"} {
		if _, _, err := scanOf(t, large(name, "A=1\n")); err == nil || !strings.Contains(err.Error(), name+`" is over 64 MiB`) {
			t.Errorf("%s: got %v", name, err)
		}
		if _, _, err := scanOf(t, large(name, "A=1\n"), "!"+name); err != nil {
			t.Errorf("%s, exempted: %v", name, err)
		}
	}
	if _, found, err := scanOf(t, large("talk.key", "PK\x03\x04")); err != nil || len(found.Secrets) != 1 {
		t.Errorf("a presentation: %v, %v", found.Secrets, err)
	}
}

func TestSettingsAreHiddenOnlyForACredential(t *testing.T) {
	root, found, err := scanOf(t, func(root string) error {
		return errors.Join(
			os.WriteFile(root+"/.npmrc", []byte("//example.com/:_authToken=${NPM_TOKEN}\nalways-auth=true\n"), 0o600),
			os.WriteFile(root+"/yarn", []byte("npmAuthToken: Zq81xWv47\n"), 0o600), os.Symlink("yarn", root+"/.yarnrc.yml"),
			os.WriteFile(root+"/a.tfvars", []byte(`password = "Lm20pRs93"`), 0o600))
	})
	if err != nil || !slices.Equal(found.Secrets, []string{root + "/yarn"}) || len(found.Files) != 2 ||
		!slices.Equal(found.Files["a.tfvars"], []string{"Lm20pRs93"}) {
		t.Errorf("hidden %q, masked %q, %v", found.Secrets, found.Files, err)
	}
}
