package sasl

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"
)

// Client is the proving side of one exchange, once it has answered the challenge.
type Client struct {
	exchange exchange
}

// Respond answers a challenge with a token. The uri is the server's protocol
// and id, joined by a slash.
func Respond(challenge []byte, uri string, identifier, password []byte) (Client, []byte, error) {
	got, err := parse(challenge)
	if err != nil {
		return Client{}, nil, err
	}
	if got["nonce"] == "" || got["algorithm"] != "md5-sess" {
		return Client{}, nil, fmt.Errorf("the server's challenge is not one of %s", Mechanism)
	}
	offered := strings.Split(strings.ReplaceAll(cmp.Or(got["qop"], qop), " ", ""), ",")
	if !slices.Contains(offered, qop) {
		return Client{}, nil, fmt.Errorf("the server demands the protection %.40q, which is not supported: add authentication to its hadoop.rpc.protection", got["qop"])
	}
	e := exchange{
		user: asText(identifier), realm: got["realm"], password: asText(password),
		nonce: got["nonce"], clientNonce: rand.Text(), uri: uri,
	}
	response := fmt.Appendf(nil, "charset=utf-8,username=%s,realm=%s,nonce=%s,nc=%s,cnonce=%s,digest-uri=%s,response=%s,qop=%s",
		quote(e.user), quote(e.realm), quote(e.nonce), firstUse, quote(e.clientNonce), quote(e.uri), e.clientProof(), qop)
	return Client{e}, response, nil
}

// Verify checks the server's proof that it knows the password too.
func (c Client) Verify(proof []byte) error {
	got, err := parse(proof)
	if err != nil {
		return err
	}
	if subtle.ConstantTimeCompare([]byte(got["rspauth"]), []byte(c.exchange.serverProof())) != 1 {
		return fmt.Errorf("the server did not prove that it issued the token: %w", ErrMismatch)
	}
	return nil
}
