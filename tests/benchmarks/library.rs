//! Compiles a plan through the library and runs it in memory, for `interfaces.py` to time.

use std::error::Error;

use planc::{Action, MockReply, Options, Request, Session, Source, Status};

fn respond(request: &Request) -> MockReply {
    match &request.action {
        Action::Call(_) => MockReply { text: Some(r#"{"pass": true, "findings": []}"#.into()), ..MockReply::default() },
        _ => MockReply::default(),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("give the path of a plan")?;
    let source = Source::new(&*path, std::fs::read_to_string(&path)?);
    let plan = planc::compile_with(source, &Session::default().project()?, &Options::default())?;
    let trace = plan.run_with("go on", respond)?;
    if trace.end.status != Status::Done {
        return Err(trace.transcript().into());
    }
    Ok(())
}
