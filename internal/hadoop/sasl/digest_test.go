package sasl

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

func TestExampleOfRFC2831(t *testing.T) {
	e := exchange{
		user: "chris", realm: "elwood.innosoft.com", password: "secret",
		nonce: "OA6MG9tEQGm2hh", clientNonce: "OA6MHXh6VqTrRk", uri: "imap/elwood.innosoft.com",
	}
	if got := e.clientProof(); got != "d388dad90d4bbd760a152321f2143af7" {
		t.Errorf("response = %s", got)
	}
	if got := e.serverProof(); got != "ea40f60335c427b5527b84dbabcdfffd" {
		t.Errorf("rspauth = %s", got)
	}
}

// Its base64 holds +, / and =.
var identifier = []byte{0xfb, 0xff, 0xfe, 1}

func secret([]byte) ([]byte, error) { return []byte("secret"), nil }

func respond(t testing.TB, s Server, password string) (Client, []byte) {
	t.Helper()
	client, response, err := Respond(s.Challenge(), "/"+Realm, identifier, []byte(password))
	if err != nil {
		t.Fatal(err)
	}
	return client, response
}

func TestBothSidesProveThePassword(t *testing.T) {
	server := NewServer()
	client, response := respond(t, server, "secret")
	got, proof, err := server.Verify(response, secret)
	if err != nil || !bytes.Equal(got, identifier) {
		t.Fatalf("Verify = %x, %v", got, err)
	}
	if err := client.Verify(proof); err != nil {
		t.Error(err)
	}
	for _, wrong := range []string{"", "rspauth=", "rspauth=" + client.exchange.clientProof()} {
		if err := client.Verify([]byte(wrong)); !errors.Is(err, ErrMismatch) {
			t.Errorf("the proof %q gave %v", wrong, err)
		}
	}
}

func TestServerRefuses(t *testing.T) {
	server := NewServer()
	_, good := respond(t, server, "secret")
	_, wrongPassword := respond(t, server, "guess")
	_, ofAnotherConnection := respond(t, NewServer(), "secret")
	for name, response := range map[string]string{
		"a wrong password":     string(wrongPassword),
		"another's response":   string(ofAnotherConnection),
		"another protection":   strings.Replace(string(good), "qop=auth", "qop=auth-conf", 1),
		"a repeated directive": string(good) + `,username="AA=="`,
		"an open quote":        string(good) + `,x="`,
		"an oversized message": string(good) + strings.Repeat(" ", maxMessageBytes),
		"nothing":              "",
	} {
		if got, _, err := server.Verify([]byte(response), secret); err == nil || got != nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestClientRefusesToGoWithoutDemandedProtection(t *testing.T) {
	challenge := strings.Replace(string(NewServer().Challenge()), `"auth"`, `"auth-conf,auth-int"`, 1)
	if _, _, err := Respond([]byte(challenge), "/default", identifier, nil); err == nil || !strings.Contains(err.Error(), "hadoop.rpc.protection") {
		t.Errorf("got %v", err)
	}
}

func FuzzExchange(f *testing.F) {
	server := Server{nonce: "fixed"}
	_, wrongPassword := respond(f, server, "guess")
	f.Add(wrongPassword)
	f.Add(server.Challenge())
	f.Add([]byte(`a="\`))
	f.Fuzz(func(t *testing.T, message []byte) {
		if _, _, err := server.Verify(message, secret); err == nil {
			t.Errorf("%q passed without the password", message)
		}
		if client, _, err := Respond(message, "/default", identifier, []byte("secret")); err == nil && client.Verify(message) == nil {
			t.Errorf("%q passed for the server's proof", message)
		}
		if got, err := parse([]byte("k=" + quote(string(message)))); err == nil && got["k"] != string(message) {
			t.Errorf("%q came back as %q", message, got["k"])
		}
	})
}
