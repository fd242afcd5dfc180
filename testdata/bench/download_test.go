package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"
)

// TestDownload takes curl's own measure of a transfer from loopback: at the pace of a gigabit line, and at full speed.
func TestDownload(t *testing.T) {
	const megabytes, pairs = 128, 7
	chunk := make([]byte, 1<<20)
	serve := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(megabytes*len(chunk)))
		started := time.Now()
		for i := range megabytes {
			if r.URL.Path == "/paced" {
				time.Sleep(time.Until(started.Add(time.Duration(i*len(chunk)) * 8 * time.Nanosecond)))
			}
			_, _ = w.Write(chunk) // curl counts the bytes.
		}
	})
	server := httptest.NewTLSServer(serve)
	defer server.Close()
	p := newProject(t)
	download := func(path, exceptions string, front ...string) func() time.Duration {
		return func() time.Duration {
			out, _ := p.run(append(front, "curl", "-fsSk", "--noproxy", exceptions, "-o", "/dev/null", "-w", "%{size_download} %{time_total}", server.URL+path)...)
			var size int
			var seconds float64
			if _, err := fmt.Sscan(out, &size, &seconds); err != nil || size != megabytes*len(chunk) {
				t.Fatalf("curl says %q", out)
			}
			return time.Duration(seconds * float64(time.Second))
		}
	}
	for _, namespaces := range []string{"auto", "off"} {
		confined := []string{*cordon, "exec", "--write", "--namespaces", namespaces, "--allow-host", server.Listener.Addr().String(), "--"}
		for _, path := range []string{"/paced", "/unpaced"} {
			r := row{fmt.Sprintf("a download of %d MiB, %s, --namespaces %s", megabytes, path[1:], namespaces), "direct", 1.1}
			if !r.lacks("curl") {
				// A run has a session of its own, which the kernel's scheduler favours on a busy machine.
				r.compare(pairs, download(path, "", confined...), download(path, "*", "setsid", "-w"))
			}
		}
	}
}
