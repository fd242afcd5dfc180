package web

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func sends(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func fetchFrom(t *testing.T, limit time.Duration, handler http.HandlerFunc) string {
	u, err := ParseURL(serve(t, handler) + "/docs/a")
	if err != nil {
		t.Fatal(err)
	}
	page, err := Fetcher{
		Timeout:  limit,
		Redirect: func(*url.URL) error { return nil },
		Choose:   func(_ *url.URL, addrs []netip.Addr) ([]netip.Addr, error) { return addrs, nil },
		Dialling: func(*url.URL, netip.Addr) error { return nil },
	}.Fetch(t.Context(), u)
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.ReplaceAll(page.Text, u.Host, "HOST")
}

func TestAPageBecomesMarkdown(t *testing.T) {
	prose := "<p>" + strings.Repeat("The pump moves water, slowly, from the lower tank to the upper. ", 12) + "</p>"
	got := fetchFrom(t, Timeout, sends(200, `<title>Pumps</title><script>track()</script><nav><a href="/">Home menu</a></nav><article>`+
		prose+`<h2>Use</h2><p>See <a href="b">the valve</a>.</p><pre><code class="language-go">if a &lt; b {
	run()
}</code></pre><table><tr><th>part</th><th>size</th></tr><tr><td colspan="99999999">seal</td><td>4</td></tr></table>`+prose+
		`</article><footer>Cookie notice</footer>`, "Content-Type", "Text/HTML"))
	for _, want := range []string{"# Pumps\n", "## Use", "[the valve](http://HOST/docs/b)", "```go\nif a < b {\n\trun()", "| seal | 4 |"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	for _, unwanted := range []string{"track()", "Home menu", "Cookie"} {
		if strings.Contains(got, unwanted) {
			t.Errorf("%q is in:\n%s", unwanted, got)
		}
	}
}

func TestFetch(t *testing.T) {
	const kind = "Content-Type"
	zipped := func(text string) http.HandlerFunc {
		var packed strings.Builder
		w := gzip.NewWriter(&packed)
		_, _ = io.WriteString(w, text)
		_ = w.Close()
		return sends(200, packed.String(), "Content-Encoding", "gzip", kind, "text/plain")
	}
	for want, handler := range map[string]http.HandlerFunc{
		"café au lait":            sends(200, "<meta charset=latin1><p>caf\xe9 au lait", kind, "text/html"),
		"naïve":                   sends(200, strings.Repeat(" ", 2000)+"<p>naïve", kind, "text/html"),
		"one\ntwo":                sends(200, "\xff\xfeo\x00n\x00e\x00\r\x00\n\x00t\x00w\x00o\x00", kind, "text/plain"),
		`{"a":"<b>"}`:             sends(200, `{"a":"<b>"}`, kind, "application/ld+json"),
		"unpacked":                zipped("unpacked"),
		"limit of 8 MiB":          zipped(strings.Repeat("a", maxBody+1)),
		"larger than":             sends(200, "", "Content-Length", "999999999"),
		"broke off":               sends(200, "half", "Content-Length", "99"),
		`compressed with "br"`:    sends(200, "x", "Content-Encoding", "br"),
		`"application/pdf"`:       sends(200, "%PDF-1.7", kind, "application/octet-stream"),
		"binary data":             sends(200, "a\x00b", kind, "text/plain"),
		"may need JavaScript":     sends(200, "<div id=app></div><script>go()</script>", kind, "text/html"),
		"HTML cannot be read":     sends(200, strings.Repeat("<div>", 100_000), kind, "text/html"),
		"status 404":              sends(404, "gone"),
		"more than 10 times":      sends(302, "", "Location", "again"),
		"starts with http:// or ": sends(302, "", "Location", "file:///a.txt"),
	} {
		if got := fetchFrom(t, Timeout, handler); !strings.Contains(got, want) {
			t.Errorf("got %.200q, want %q", got, want)
		}
	}
	stalled := fetchFrom(t, 50*time.Millisecond, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	if !strings.Contains(stalled, "longer than the limit") {
		t.Errorf("a stalled page gives %q", stalled)
	}
}

func TestURLsIn(t *testing.T) {
	for text, want := range map[string]string{
		"See HTTPS://A.Example:443#top.":                         "https://a.example/",
		"(read http://a.example/x_(y)), then":                    "http://a.example/x_(y)",
		"[http://b.example](http://a.example/p?q=1&r=2)":         "http://a.example/p?q=1&r=2",
		"<https://bücher.example/é>\r\n":                         "https://xn--bcher-kva.example/%C3%A9",
		"`http://[FD00::7]:080/a`":                               "http://[fd00::7]/a",
		"http://a.example:8443/a,https://b.example:80/b is next": "https://b.example:80/b",
	} {
		if got := URLsIn(text); !slices.Contains(got, want) {
			t.Errorf("%q gives %q, want %s", text, got, want)
		}
	}
	if got := URLsIn("a.example ftp://a.example http://u:p@a.example http://a.example:99999 http://"); got != nil {
		t.Errorf("got %q", got)
	}
}

func TestSplitLosesNothing(t *testing.T) {
	text := strings.Repeat("日本語", 50) + strings.Repeat("a line\n", 50)
	pieces := Split(text, 64)
	if strings.Join(pieces, "") != text || slices.ContainsFunc(pieces, func(p string) bool { return len(p) > 64 || !utf8.ValidString(p) }) {
		t.Errorf("got %q", pieces)
	}
}

func TestMarkdownDoesNotDwarfItsPage(t *testing.T) {
	for _, page := range []string{
		strings.Repeat("<blockquote>", 200) + strings.Repeat("<p>some words", 200),
		strings.Repeat("<ul><li>", 200) + strings.Repeat("<p>some words", 200),
		"<table><tr>" + strings.Repeat("<th>a", 300) + strings.Repeat("<tr><td>some words", 200),
	} {
		got := fetchFrom(t, Timeout, sends(200, page, "Content-Type", "text/html"))
		if len(got) > 8*len(page) || strings.Count(got, "some words") != 200 {
			t.Errorf("%.20s: %d bytes became %d: %.100q", page, len(page), len(got), got)
		}
	}
}
