package manual

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

//go:embed closing.roff
var closing string

// roff keeps text from being read as a request, and keeps what a reader may paste in ASCII.
var roff = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, `"`, `\(dq`, "\n", "\n\\&")

// page is a man page under way. The flag library's own leaves out descriptions and the names of values.
type page struct{ strings.Builder }

// Man returns cordon(1).
func Man(app *cli.App) string {
	var p page
	fmt.Fprintf(&p, ".TH CORDON 1 \"\" \"Cordon %s\" \"User Commands\"\n.nh\n.ad l\n", roff.Replace(app.Version))
	p.add(".SH NAME", app.Name+" - "+app.Usage)
	p.add(".SH SYNOPSIS\n.nf", app.UsageText)
	p.add(".fi\n.SH DESCRIPTION", "Cordon works on the git root of the working directory, or else on that directory. "+
		"With no command it opens the terminal UI. Flags follow the command's name. "+
		"Every command takes --help, and cordon --version prints the version.")
	p.WriteString(".SH COMMANDS\n")
	p.commands(app.Name, app.VisibleCommands())
	return p.String() + closing
}

func (p *page) add(request, text string) {
	if text != "" {
		fmt.Fprintf(p, "%s\n%s\n", request, roff.Replace(text))
	}
}

func (p *page) commands(parent string, commands []*cli.Command) {
	for _, c := range commands {
		name := parent + " " + c.Name
		p.add(".SS "+name, strings.ToUpper(c.Usage[:1])+c.Usage[1:]+". "+c.Description)
		p.add(".PP\n.B", strings.ReplaceAll(c.UsageText, "\n", "  or  "))
		for _, f := range c.VisibleFlags() {
			names, help, _ := strings.Cut(f.String(), "\t")
			p.add(".TP\n.B", names)
			p.WriteString(roff.Replace(help) + "\n")
		}
		p.add(".PP\nFor example:\n.RS\n.nf", strings.Join(examples[name], "\n"))
		p.WriteString(".fi\n.RE\n")
		p.commands(name, c.VisibleCommands())
	}
}
