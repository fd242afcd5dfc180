package secretscan

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/policy/credential"
)

// Lookup returns the value of a key in the secret files that a scan of root found, or "".
// The .env at the top counts if it has the key. Otherwise the files that have it must agree.
func (r *Result) Lookup(root, key string) (value string, err error) {
	files, err := os.OpenRoot(root)
	if err != nil {
		return "", err
	}
	defer files.Close()
	var reader scanner
	in := func(path string) string {
		if !slices.Contains(r.Secrets, filepath.Join(root, path)) {
			return ""
		}
		return credential.Lookup(reader.read(files.OpenFile, path), key)
	}
	if value = in(".env"); value != "" {
		return value, nil
	}
	var first string
	for _, path := range slices.Sorted(maps.Keys(r.Files)) {
		switch found := in(path); {
		case value == "":
			value, first = found, path
		case found != "" && found != value:
			return "", fmt.Errorf("%q and %q give it different values; set the one to lend in Cordon's environment", first, path)
		}
	}
	return value, reader.err
}
