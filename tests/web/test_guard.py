import pytest

from support.serving import serving


@pytest.mark.parametrize("command", ["review", "serve"])
def test_only_this_machines_name_this_origin_and_this_token_are_served(project, command):
    project.cases(1)
    project.run()
    with serving(project, command) as served, serving(project, command) as other:
        get = served.client.get
        assert get(served.url).status_code == 200
        assert get("/", headers={"host": "localhost:9000", "origin": "http://localhost:9000"}).status_code == 200
        refused = [
            get(served.origin),
            get(f"{served.origin}/assets/theme.css"),
            get(f"{served.origin}/?token={other.token}"),
            get(f"{served.origin}/{other.token}/"),
            get(f"{served.origin}/é/"),
            get("/", headers={"host": f"example.com:{served.port}"}),
            get("/", headers={"host": "localhost.example.com"}),
            get("/", headers={"origin": other.origin}),
            served.client.post("/finish", headers={"origin": "null"}),
        ]
        assert [response.status_code for response in refused] == [403] * len(refused)
        assert all(served.token not in response.text for response in refused)
        taken = project.bakeoff(command, "--no-open", "--port", str(served.port), expect=2)
        assert f"cannot listen on {served.port}" in taken.said
        served.interrupt()
        assert served.process.returncode == 0


def test_the_review_serves_no_results_and_stores_no_bad_mark(project):
    project.cases(1)
    project.run()
    with serving(project, "review") as served:
        client = served.client
        [screen] = client.get("/marks").json()["marks"]
        [item] = [answer["id"] for answer in client.get(f"/screens/{screen}").json()["answers"]]
        for path in ("/results/trial/summary.json", "/models", "/assets/review.html", f"/items/{item}/files/0"):
            assert client.get(path).status_code == 404
        assert client.post("/screens/0/mark", json={"answers": [{"accepted": True}]}).status_code == 404
        for answers in [{"accepted": "perhaps"}], [{"accepted": True}] * 2:
            assert client.post(f"/screens/{screen}/mark", json={"answers": answers}).status_code == 400
        assert client.post(f"/screens/{screen}/mark", content=b"{").status_code == 400
        long = client.post(f"/screens/{screen}/mark", json={"answers": [{"accepted": True, "note": "x" * 30_000}]})
        assert "Shorten it" in long.json()["problem"]
    assert not (project.evidence / "marks").exists()
