import re


class Visitor:
    """Sends forms as a browser would, through Flask's test client."""

    def __init__(self, app, login=None):
        self.client = app.test_client()
        self.get = self.client.get
        if login:
            assert self.sign_in(login).status_code == 303

    def token(self):
        page = self.get("/sign-in", follow_redirects=True).text
        return re.search(r'name="csrf_token" value="(.*?)"', page)[1]

    def post(self, path, **fields):
        return self.client.post(path, data={"csrf_token": self.token()} | fields)

    def sign_in(self, login, **fields):
        return self.post("/sign-in", name=login.user, password=login.password, **fields)
