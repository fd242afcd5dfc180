package sandbox

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// engineFixture is a fixture with the private engine that DOCKER_HOST names.
type engineFixture struct {
	*fixture
	socket string
}

func newEngineFixture(t *testing.T) engineFixture {
	t.Helper()
	FirstPassOnly(t, "it names its backend")
	socket, ok := strings.CutPrefix(engineAddress(t), "unix://")
	if !ok {
		t.Fatal("DOCKER_HOST must name a private engine's socket")
	}
	return engineFixture{newFixture(t), socket}
}

func (f engineFixture) request(method, path string, body []byte) []byte {
	f.Helper()
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", f.socket) }
	transport := &http.Transport{DisableKeepAlives: true, DialContext: dial}
	request, err := http.NewRequest(method, "http://engine"+path, bytes.NewReader(body))
	f.must(err)
	request.Header.Set("Content-Type", "application/json")
	reply, err := transport.RoundTrip(request)
	f.must(err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	f.must(err)
	return text
}

// containers returns the ids of the containers with a label.
func (f engineFixture) containers(label string) (ids []string) {
	var all []struct{ ID string }
	f.must(json.Unmarshal(f.request("GET", `/containers/json?all=1&filters={"label":["`+label+`"]}`, nil), &all))
	for _, c := range all {
		ids = append(ids, c.ID)
	}
	return ids
}

func (f engineFixture) of(pid int) []string { return f.containers(fmt.Sprint("cordon.pid=", pid)) }

// layer packs some of the host's programs, with their libraries.
func (f engineFixture) layer(programs ...string) []byte {
	libraries, err := exec.Command("ldd", programs...).Output()
	f.must(err)
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`/[^\s:]+`).FindAllString(string(libraries)+strings.Join(programs, " "), -1)))) {
		data, err := os.ReadFile(path)
		f.must(errors.Join(err, w.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o755, Size: int64(len(data))})))
		_, err = w.Write(data)
		f.must(err)
	}
	f.must(w.Close())
	return archive.Bytes()
}

func (f engineFixture) image(programs ...string) string {
	name := fmt.Sprintf("localhost/cordon-test:%d", time.Now().UnixNano())
	f.request("POST", "/images/create?fromSrc=-&changes=ENV+FROM_IMAGE=yes&repo="+name, f.layer(programs...))
	f.Cleanup(func() { f.request("DELETE", "/images/"+name, nil) })
	return name
}

func (f engineFixture) refused(spec Spec, want string) {
	f.Helper()
	var err error
	spec.Workspace, err = OpenWorkspace(f.ws)
	f.must(err)
	box, err := Start(f.Context(), OnTestBackend(spec))
	if err == nil {
		box.Close()
	}
	if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), want) {
		f.Errorf("got %v, want an error with %q", err, want)
	}
	if left := f.of(os.Getpid()); len(left) > 0 {
		f.Errorf("a refusal left %v", left)
	}
}

// relay stands between Cordon and the real engine, and replaces a text in requests by one of equal length.
// The function that it returns cuts it off.
func (f engineFixture) relay(old, replacement string) (cut func()) {
	listener, err := net.Listen("unix", f.top+"/relay")
	f.must(err)
	ctx, cancel := context.WithCancel(f.Context())
	cut = func() { listener.Close(); cancel() }
	f.Cleanup(cut)
	f.Setenv("DOCKER_HOST", "unix://"+f.top+"/relay")
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("unix", f.socket)
			if err != nil {
				return
			}
			context.AfterFunc(ctx, func() { near.Close(); far.Close() })
			go func() { _, _ = io.Copy(near, far); near.Close() }()
			go func() {
				defer far.(*net.UnixConn).CloseWrite() //nolint:errcheck // the engine may have hung up
				_, _ = io.Copy(replacer{far, old, replacement}, near)
			}()
		}
	}()
	return cut
}

type replacer struct {
	to       io.Writer
	old, new string
}

func (r replacer) Write(p []byte) (int, error) {
	return r.to.Write(bytes.ReplaceAll(p, []byte(r.old), []byte(r.new)))
}
