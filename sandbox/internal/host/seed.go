package host

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// maxMirrored bounds the files that one mirror looks at.
const maxMirrored = 200_000

// seedHome adds its own to files, and writes those that are not empty.
func (h *Host) seedHome(home *os.Root, files map[string]string) error {
	files[".tool-versions"] = h.toolVersions
	// Otherwise the go command starts a child that outlives it.
	files[".config/go/telemetry/mode"] = "off"
	for name, text := range files {
		if text == "" {
			continue
		}
		err := replace(home, name, func(temp string) error {
			return create(home, temp, text)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func create(root *os.Root, name, text string) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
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

// modified returns a text that changes whenever a name in the folder does.
func modified(dir string) string {
	info, err := os.Stat(dir)
	if err != nil {
		return "absent"
	}
	return strconv.FormatInt(info.ModTime().UnixNano(), 10)
}

// mirror fills a folder of Cache with links to the files below source, so that
// a tool finds those and can add its own. It works once for each stamp.
func mirror(cache *os.Root, name, source, stamp string) {
	// Tools take every name in their own folders for an entry, so stamps are kept apart.
	stampName := "mirrors-v1/" + strings.ReplaceAll(name, "/", "_")
	stamp = source + "@" + stamp
	if old, _ := cache.Readlink(stampName); source == "" || old == stamp {
		return
	}
	budget := maxMirrored
	if linkTree(cache, name, source, &budget) == nil {
		_ = link(cache, stampName, stamp)
	}
}

func linkTree(parent *os.Root, name, source string, budget *int) error {
	if err := parent.MkdirAll(name, 0o700); err != nil {
		return err
	}
	// With the final dot, a FIFO swapped in for the folder is an error and not a wait.
	dir, err := parent.OpenRoot(name + "/.")
	if err != nil {
		return err
	}
	defer dir.Close()
	for _, entry := range entries(source) {
		if *budget--; *budget < 0 {
			break
		}
		target := filepath.Join(source, entry.Name())
		if entry.IsDir() {
			err = linkTree(dir, entry.Name(), target, budget)
		} else {
			err = dir.Symlink(target, entry.Name())
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
