package tools

// ReportFindings is the tool by which a reviewer gives its verdict. It belongs to no tier.
const ReportFindings = "report_findings"

// Severities lists what a finding's severity can be.
var Severities = []string{"low", "medium", "high", "critical"}

// Finding is an entry of a report_findings call, of which only the types have been checked.
type Finding struct {
	Path     string  `json:"path"`
	Line     float64 `json:"line"`
	Severity string  `json:"severity"`
	Title    string  `json:"title"`
	Detail   string  `json:"detail"`
}

var reviewCatalog = map[string]tool{
	ReportFindings: {
		about: "Give your verdict: all of your findings in one call, or an empty list if the change is clean. " +
			"Once the call is accepted, your run ends. Without it, your review counts for nothing.",
		params: []param{{name: "findings", kind: texts, required: true, blank: true, about: "The problems that the change brings in.", items: &schema{
			Type: "object", Required: []string{"path", "line", "severity", "title", "detail"},
			Properties: map[string]schema{
				"path":     {Type: text, Description: "The file, relative to the workspace."},
				"line":     {Type: integer, Description: "The line in the file as it is now, from 1; in a deleted file, as it was."},
				"severity": {Type: text, Enum: Severities},
				"title":    {Type: text, Description: "The problem, in one short line of plain text."},
				"detail":   {Type: text, Description: "When it goes wrong, what follows, and how to fix it, in plain text."},
			},
		}}},
	},
}
