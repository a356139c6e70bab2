package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

func newToken() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Make, list and revoke the tokens with which users call a cluster",
		Args:  exactArgs(0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newTokenCreate(), newTokenList(), newTokenRevoke(), newTokenShow())
	return cmd
}

// withCluster makes a command's action of one that needs the cluster.
func withCluster(do func(cmd *cobra.Command, cluster *remote.Cluster, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cluster, err := openCluster(confDir(cmd))
		if err != nil {
			return err
		}
		defer cluster.Close()
		return do(cmd, cluster, args)
	}
}

func newTokenCreate() *cobra.Command {
	var path, lifetime string
	cmd := &cobra.Command{
		Use:   "create USER",
		Short: "Write a token file for a user, and print its path",
		Long: "Write a token file for a user, and print its path. Bobbin, Spark and Hadoop's\nclients find it through $" + access.TokenVariable +
			". Run this as an account\nthat can read the cluster's secret.",
		Example: "  bobbin token create ada --lifetime 30d\n  " + access.TokenVariable + "=ada.token spark-submit --master yarn job.py",
		Args:    exactArgs(1),
		RunE: withCluster(func(cmd *cobra.Command, cluster *remote.Cluster, args []string) error {
			life, err := parseLifetime(lifetime)
			if err != nil {
				return usageErrorf(cmd, "%w", err)
			}
			if path == "" {
				path = strings.ReplaceAll(args[0], "/", "_") + ".token"
			}
			// The file comes first, so that no token is made that nobody holds.
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists: remove it, or name another file with --out", path)
			} else if err != nil {
				return err
			}
			blob, made, err := cluster.NewTokenFile(cmd.Context(), args[0], life)
			if err == nil {
				_, err = file.Write(blob)
			}
			if err := errors.Join(err, file.Close()); err != nil {
				return errors.Join(err, os.Remove(path))
			}
			cmd.PrintErrf("token %d of %s lasts until %s\n", made.ID, made.Name, made.Expires.Format(time.DateTime))
			return printResult(cmd, tokenJSONOf(made, path), path+"\n")
		}),
	}
	cmd.Flags().Bool(jsonFlag, false, "print JSON")
	cmd.Flags().StringVarP(&path, "out", "o", "", "`file` to write (default USER.token)")
	cmd.Flags().StringVar(&lifetime, "lifetime", "90d", "how long it lasts, such as 12h or 365d")
	return cmd
}

func parseLifetime(given string) (time.Duration, error) {
	life, err := time.ParseDuration(given)
	if count, inDays := strings.CutSuffix(given, "d"); inDays {
		var days int64
		days, err = strconv.ParseInt(count, 10, 64)
		life = wire.Duration(days, 24*time.Hour)
	}
	if err != nil || life < time.Second {
		return 0, fmt.Errorf("--lifetime %q is no length of time: write it like 12h or 365d", given)
	}
	return life, nil
}

type tokenJSON struct {
	ID       int32  `json:"id"`
	User     string `json:"user"`
	RealUser string `json:"realUser"` // the gateway that made it, if any
	Issued   int64  `json:"issuedTime"`
	Expires  int64  `json:"expiryTime"`
	File     string `json:"file,omitempty"` // of one that was just made
}

func tokenJSONOf(t token.User, file string) tokenJSON {
	return tokenJSON{t.ID, t.Name, t.RealUser, wire.Millis(t.Issued), wire.Millis(t.Expires), file}
}

func tokensJSONOf(tokens []token.User) []tokenJSON {
	return nonNil(wire.Each(tokens, func(t token.User) tokenJSON { return tokenJSONOf(t, "") }))
}

func newTokenList() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [USER]",
		Short: "List the tokens that are in force",
		Args:  cobra.MaximumNArgs(1),
		RunE: withCluster(func(cmd *cobra.Command, cluster *remote.Cluster, args []string) error {
			choice := &bobbinpb.TokenChoice{}
			if len(args) > 0 {
				choice.User = &args[0]
			}
			list, err := remote.Call(cmd.Context(), cluster, rpc.ListTokens, choice)
			if err != nil {
				return err
			}
			tokens := wire.Each(list.GetTokens(), token.DecodeUser)
			var rows strings.Builder
			table := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tUSER\tISSUED\tEXPIRES\tGATEWAY")
			for _, t := range tokens {
				fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", t.ID, text.Line(t.Name), t.Issued.Format(time.DateTime), t.Expires.Format(time.DateTime), text.Line(t.RealUser))
			}
			return errors.Join(table.Flush(), printResult(cmd, tokensJSONOf(tokens), rows.String()))
		}),
	}
	cmd.Flags().Bool(jsonFlag, false, "print JSON")
	return cmd
}

func newTokenRevoke() *cobra.Command {
	var only int32
	cmd := &cobra.Command{
		Use:   "revoke USER",
		Short: "Revoke a user's tokens",
		Long:  "Revoke a user's tokens, and those that the user made as a gateway. Their\napplications go on.",
		Args:  exactArgs(1),
		RunE: withCluster(func(cmd *cobra.Command, cluster *remote.Cluster, args []string) error {
			choice := &bobbinpb.TokenChoice{User: &args[0]}
			if cmd.Flags().Changed("id") {
				choice.Id = &only
			}
			revoked, err := remote.Call(cmd.Context(), cluster, rpc.RevokeTokens, choice)
			tokens := wire.Each(revoked.GetTokens(), token.DecodeUser)
			if err != nil {
				return err
			} else if len(tokens) == 0 {
				return fmt.Errorf("%s has no such token that you may revoke: see `bobbin token list`", args[0])
			}
			var lines strings.Builder
			for _, t := range tokens {
				fmt.Fprintf(&lines, "revoked token %d of %s\n", t.ID, text.Line(t.Name))
			}
			return printResult(cmd, tokensJSONOf(tokens), lines.String())
		}),
	}
	cmd.Flags().Bool(jsonFlag, false, "print JSON")
	cmd.Flags().Int32Var(&only, "id", 0, "revoke only the token with this `id`")
	return cmd
}

func newTokenShow() *cobra.Command {
	return &cobra.Command{
		Use:     "show [FILE]",
		Short:   "Print a token file as the one word that opens the REST API and the web pages",
		Example: `  curl --cacert ca.pem -H "Authorization: Bearer $(bobbin token show ada.token)" https://rm1:8088/ws/v1/cluster/apps`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := append(args, os.Getenv(access.TokenVariable))[0]
			if path == "" {
				return usageErrorf(cmd, "name a token file, or set %s", access.TokenVariable)
			}
			tokens, err := access.ReadTokens(path)
			if err != nil {
				return err
			}
			t := tokens.Find(token.KindUser)
			if t == nil {
				return fmt.Errorf("%s holds no user's token: make one with `bobbin token create`", path)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), token.Text(t))
			return err
		},
	}
}
