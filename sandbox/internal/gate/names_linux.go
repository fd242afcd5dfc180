package gate

import (
	"errors"

	"github.com/cordon/cordon/policy"
	"golang.org/x/sys/unix"
)

// vacant resolves a path at which something is to be made. The kernel's own
// errors come before a refusal: mkdir -p relies on EEXIST outside the workspace.
func (c *call) vacant(p at, kind uint32) (*node, error) {
	n, err := c.entry(p)
	switch {
	case err != nil:
		return nil, err
	case n.exists():
		return nil, unix.EEXIST
	case n.slash && kind != unix.S_IFDIR:
		return nil, unix.ENOENT
	}
	return n, nil
}

func (c *call) mkdir(p at, mode int) error {
	n, err := c.vacant(p, unix.S_IFDIR)
	if errors.Is(err, unix.ENOENT) && c.checkoutFailed() {
		return nil
	}
	if err != nil {
		return err
	}
	c.adoptUmask()
	return c.changeEntry("mkdir", n, n.target(unix.S_IFDIR), creates, func() error {
		err := unix.Mkdirat(n.dir, n.name, uint32(mode))
		if err == nil && n.name == ".git" {
			c.noteRepository(n.path)
		} else if err == nil && policy.ConfigKindOf(c.short(n.path)) == policy.EditorFile {
			c.reviews.installed[n.path] = true
		}
		return err
	})
}

func (c *call) mknod(p at, mode int) error {
	kind := uint32(mode) & unix.S_IFMT
	switch kind {
	case 0, unix.S_IFREG, unix.S_IFIFO, unix.S_IFSOCK, unix.S_IFCHR, unix.S_IFBLK:
	case unix.S_IFDIR:
		return unix.EPERM
	default:
		return unix.EINVAL
	}
	n, err := c.vacant(p, kind)
	if err != nil {
		return err
	}
	if kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		if err := unix.Faccessat2(n.dir, ".", unix.W_OK, unix.AT_EACCESS); err != nil {
			return err
		}
		return unix.EPERM
	}
	c.adoptUmask()
	return c.changeName("mknod", n.target(kind), creates, func() error {
		return unix.Mknodat(n.dir, n.name, uint32(mode), 0)
	})
}

func (c *call) symlink(textAddress uint64, p at) error {
	text, err := c.string(textAddress)
	if err != nil {
		return err
	}
	if text == "" {
		return unix.ENOENT
	}
	n, err := c.vacant(p, unix.S_IFLNK)
	if err != nil {
		return err
	}
	t := n.target(unix.S_IFLNK)
	t.link = text
	return c.changeEntry("symlink", n, t, places, func() error {
		return unix.Symlinkat(text, n.dir, n.name)
	})
}

func (c *call) unlink(p at, flags int) error {
	if flags&^unix.AT_REMOVEDIR != 0 {
		return unix.EINVAL
	}
	n, err := c.entry(p)
	if err != nil {
		return err
	}
	remove := func() error { return unix.Unlinkat(n.dir, n.entry(), flags) }
	switch {
	case n.dots():
		return remove()
	case !n.exists():
		return unix.ENOENT
	case flags == unix.AT_REMOVEDIR && n.name == ".git" && n.hasEntries():
		return unix.ENOTEMPTY // Git tries this when it cleans, and a refusal would only mislead.
	case flags == unix.AT_REMOVEDIR && n.kind() == unix.S_IFREG:
		n.slash = true // The call must fail, as it does with a slash, so the file is not moved aside.
	}
	_ = c.unlock(n) // Git gives up by removing its lock, which must go whatever became of the checkout.
	return c.changeEntry("remove", n, n.target(0), removes, remove)
}

func (c *call) link(from, to at, flags int) error {
	if flags&^(unix.AT_SYMLINK_FOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return unix.EINVAL
	}
	lookup := flags & unix.AT_EMPTY_PATH
	if flags&unix.AT_SYMLINK_FOLLOW == 0 {
		lookup |= noFollow
	}
	old, err := c.file(from, lookup)
	if err != nil {
		return err
	}
	n, err := c.vacant(to, unix.S_IFREG)
	if err != nil {
		return err
	}
	if c.write && c.isConfigFile(n.path) {
		return unix.EXDEV // The file could be changed under its other name. Tools then copy or rename.
	}
	in, err := c.judge("link", n.target(old.kind()), places)
	if err != nil {
		return err
	}
	// A link would let a file be changed under the laxer area's rules. EXDEV makes tools copy.
	if c.areaOf(old.path) != in || old.st.Nlink > 0 && !old.namedIn(c.root) && !c.allNamesIn(in, old) {
		return unix.EXDEV
	}
	if _, err := c.judge("link", old.target(0), alters); err != nil {
		return err
	}
	err = c.changeName("link", n.target(old.kind()), places, func() error {
		if !in.own {
			c.noteLink(inodeOf(&old.st), old.path, n.path)
		}
		return unix.Linkat(unix.AT_FDCWD, old.self(), n.dir, n.name, unix.AT_SYMLINK_FOLLOW)
	})
	if err == nil && old.st.Nlink == 0 {
		c.noteArrival(n.path)
	}
	return err
}
