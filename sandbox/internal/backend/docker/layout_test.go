package docker

import (
	"fmt"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/system"
	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestArrange(t *testing.T) {
	for _, c := range []struct{ name, mounts, hidden, want string }{
		{"covered mounts go", "/usr:ro /usr/lib:ro /w:rw /w/bin:ro /w-2:ro", "", "/usr:ro /w:rw /w-2:ro []"},
		{"a writable folder in a readable one stays", "/opt:ro /opt/w:rw", "", "/opt:ro /opt/w:rw []"},
		{"only what is mounted is masked", "/etc:ro", "/etc/shadow /root", "/etc:ro [/etc/shadow]"},
		{"a socket in a grant is masked", "/run:ro", "/run/docker.sock", "/run:ro [/run/docker.sock]"},
		{"a grant in a closed folder is kept", "/opt:ro /opt/home/go:ro", "/opt/home", "/opt:ro /opt/home:tmpfs /opt/home/go:ro []"},
		{"a closed folder that is not mounted needs nothing", "/data/cache:rw", "/data", "/data/cache:rw []"},
	} {
		var described []specs.Mount
		for m := range strings.FieldsSeq(c.mounts) {
			path, mode, _ := strings.Cut(m, ":")
			described = append(described, specs.Mount{Type: "bind", Source: path, Destination: path, Options: []string{mode}})
		}
		l, got := arrange(described, strings.Fields(c.hidden)), ""
		for _, m := range l.mounts {
			mode := map[bool]string{true: "ro", false: "rw"}[m.ReadOnly]
			if m.Type != "bind" {
				mode = string(m.Type)
			}
			got += m.Target + ":" + mode + " "
		}
		if got += fmt.Sprint(l.masks); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestFilesBelongToTheUserOnEveryKindOfEngine(t *testing.T) {
	plan := recipe{Description: &specs.Spec{
		Root: &specs.Root{}, Process: &specs.Process{User: specs.User{UID: 1234, GID: 5, AdditionalGids: []uint32{6}}},
		Linux: &specs.Linux{Seccomp: &specs.LinuxSeccomp{}},
	}}
	for option, want := range map[string]string{"name=seccomp,profile=default": "1234:5 [6] ", "name=rootless": "0:0 [] ", "name=userns": "1234:5 [6] host"} {
		config, host, err := (&engine{info: system.Info{SecurityOptions: []string{option}}}).configure(plan)
		if got := fmt.Sprintf("%s %v %s", config.User, host.GroupAdd, host.UsernsMode); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", option, got, err, want)
		}
	}
}
