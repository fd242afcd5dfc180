package host

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// writeFiles writes texts by name. An empty one is written too, since a reader's home may lie over a writer's.
func writeFiles(home *os.Root, files map[string]string) error {
	for name, text := range files {
		err := replace(home, name, func(temp string) error { return create(home, temp, strings.NewReader(text)) })
		if err != nil {
			return err
		}
	}
	return nil
}

func create(root *os.Root, name string, contents io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, contents)
	return errors.Join(err, file.Close())
}

// replace builds a file under a new name and renames it. So it never opens
// what a command left there, and another run sees the whole file or none.
func replace(root *os.Root, name string, build func(temp string) error) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	temp := name + "." + rand.Text()
	err := build(temp)
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}

func link(root *os.Root, name, target string) error {
	if old, err := root.Readlink(name); err == nil && old == target {
		return nil
	}
	return replace(root, name, func(temp string) error { return root.Symlink(target, temp) })
}
