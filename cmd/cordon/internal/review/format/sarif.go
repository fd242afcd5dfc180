package format

import (
	"io"
	"net/url"
	"regexp"

	"github.com/cordon/cordon/cmd/cordon/internal/review"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// object is a JSON object. SARIF nests a dozen kinds that are each written once and never read.
type object = map[string]any

var sarifLevels = map[review.Severity]string{
	"": "note", review.Low: "note", review.Medium: "warning", review.High: "error", review.Critical: "error",
}

func writeSARIF(w io.Writer, r review.Report) error {
	results := []object{}
	for _, a := range annotations(r) {
		results = append(results, sarifResult(a))
	}
	return writeJSON(w, object{"$schema": sarifSchema, "version": "2.1.0", "runs": []object{{
		"tool": object{"driver": object{"name": "Cordon", "rules": []object{
			sarifRule(ruleFinding, "Review finding", "A model reported this. Cordon checked that the line exists, not that the claim is true."),
			sarifRule(ruleNotice, "Change to what steers reviewers", "The review used the base commit's version of this file. Read the change yourself."),
		}}},
		"invocations": []object{{"executionSuccessful": r.Status != review.Incomplete, "toolExecutionNotifications": sarifGaps(r)}},
		"results":     results,
		"properties":  object{"status": r.Status, "mergeBase": r.MergeBase, "head": r.Head, "session": r.Session, "files": r.Files},
	}}})
}

func sarifRule(id, title, help string) object {
	return object{"id": id, "shortDescription": object{"text": title}, "fullDescription": object{"text": help}, "help": object{"text": help}}
}

func sarifResult(a annotation) object {
	message := sarifMessage(a.message())
	message["markdown"] = placeholder.ReplaceAllString(codeQuote(a.Title+"\n\n"+a.Detail), "{$0}")
	result := object{
		"ruleId": a.rule, "level": sarifLevels[a.Severity], "message": message,
		"locations":           sarifLocations(a.Path, a.Line),
		"partialFingerprints": object{"cordon/v1": a.fingerprint},
	}
	if a.rule == ruleFinding {
		result["properties"] = object{"severity": a.Severity, "agents": a.Agents}
	}
	return result
}

func sarifGaps(r review.Report) []object {
	found := []object{}
	for _, reason := range r.Reasons {
		found = append(found, object{"level": "error", "message": sarifMessage(plainField("Incomplete: " + reason))})
	}
	for _, f := range files(r, false) {
		found = append(found, object{
			"level": "error", "message": sarifMessage(plainField("Not covered: " + withReason(f))), "locations": sarifLocations(f.Path, 1),
		})
	}
	return found
}

// placeholder is what a SARIF reader would fill with an argument, unless its braces are doubled.
var placeholder = regexp.MustCompile(`\{\d+\}`)

func sarifMessage(text string) object {
	return object{"text": placeholder.ReplaceAllString(text, "{$0}")}
}

func sarifLocations(path string, line int) []object {
	return []object{{"physicalLocation": object{
		"artifactLocation": object{"uri": (&url.URL{Path: path}).String()},
		"region":           object{"startLine": line},
	}}}
}
