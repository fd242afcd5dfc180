package web

import (
	"bytes"
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

// parseDuckDuckGo reads the page made for browsers without JavaScript. It counts as empty only if it says so.
func parseDuckDuckGo(body []byte) (results []Result, err error) {
	doc, err := html.Parse(bytes.NewReader(body))
	if err != nil {
		return nil, errUnknownAnswer
	}
	for _, entry := range dom.QuerySelectorAll(doc, ".result:not(.result--ad)") {
		link := dom.QuerySelector(entry, "a.result__a")
		if link == nil {
			continue
		}
		result := Result{Title: dom.TextContent(link), URL: unwrap(dom.GetAttribute(link, "href"))}
		if snippet := dom.QuerySelector(entry, ".result__snippet"); snippet != nil {
			result.Snippet = dom.TextContent(snippet)
		}
		results = append(results, result)
	}
	switch {
	case len(results) > 0:
		return results, nil
	case dom.QuerySelector(doc, `#challenge-form, [class*="anomaly-modal"]`) != nil:
		return nil, errors.New(blocked)
	case dom.QuerySelector(doc, ".no-results, .result--no-result") != nil:
		return nil, nil
	}
	return nil, errUnknownAnswer
}

// unwrap returns the target of a link that goes through DuckDuckGo's counter of clicks.
func unwrap(link string) string {
	if u, err := url.Parse(link); err == nil && u.Path == "/l/" && (u.Host == "" || strings.HasSuffix("."+u.Host, ".duckduckgo.com")) {
		return cmp.Or(u.Query().Get("uddg"), link)
	}
	return link
}
